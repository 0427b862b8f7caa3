"""
### Fetch conversations from ServiceNow

Every 15 minutes, this copies the conversations that changed, with their messages, interactions and the articles and
catalog items that they cite. It is optional: it starts paused, and skips while the connection `servicenow_default`
does not exist. The first run reads every conversation; to start later, run `chatgrade sync --since DATE` before it.

| You see | It means | Do |
|---|---|---|
| `sync` is skipped | There is no connection. | Add it, or pause this DAG. |
| `sync` fails at once | ServiceNow refused the login, a table or a field. | Its log names which. |
| `sync` retries | The instance is slow, asleep or rate-limited. | Nothing: it goes on where it stopped. |

The task can be cleared safely: a conversation is stored with all its parts, or not at all.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG

from chatgrade.orchestration.flow import DEFAULT_ARGS
from chatgrade.orchestration.servicenow import sync_task

with DAG(
    dag_id="chatgrade_sync",
    description="Fetches conversations from ServiceNow.",
    doc_md=__doc__,
    schedule=timedelta(minutes=15),
    start_date=datetime(2020, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    is_paused_upon_creation=True,
    default_args=DEFAULT_ARGS,
    tags={"chatgrade"},
) as dag:
    sync_task()
