import json

from tests.support.servicenow import PASSWORD, ServiceNow, conversation, sys_id

SYNC = "chatgrade_sync"


def states(airflow, run_id):
    assert airflow.finished(SYNC, run_id)["state"] == "success"
    return [
        task["state"] for task in airflow.api("GET", f"/dags/{SYNC}/dagRuns/{run_id}/taskInstances")["task_instances"]
    ]


def test_the_sync_skips_without_a_connection_and_fetches_with_one(airflow):
    airflow.unpause(SYNC)
    assert states(airflow, airflow.trigger(SYNC)) == ["skipped"]

    with ServiceNow(conversation("synced", "2020-06-01 09:30:00")) as instance:
        connection = json.loads(instance.connection()) | {"connection_id": "servicenow_default", "extra": None}
        airflow.api("POST", "/connections", connection)
        assert states(airflow, airflow.trigger(SYNC)) == ["success"]
        airflow.api("PATCH", f"/dags/{SYNC}", {"is_paused": True})

    said = f"SELECT payload FROM sys_cs_message WHERE conversation = '{sys_id('synced')}' ORDER BY sequence"
    assert [row[0] for row in airflow.desk.sql(said)] == ["My VPN drops (synced)", "Please restart it."]
    logs = "".join(path.read_text() for path in airflow.home.glob(f"logs/dag_id={SYNC}/**/*.log"))
    assert "1 new" in logs
    assert "My VPN" not in logs
    assert PASSWORD not in logs
