"""
### Score conversations as they complete

A deferred sensor waits until a completed conversation falls in the sample (10% by default), on an allowed channel and
within the daily limit. The run then takes all that wait, up to 100, and the next run starts waiting.

**To evaluate one conversation**, trigger the DAG with its `conversation_id`. The channel, age, sample and daily limit
do not apply. The waiting run makes way within seconds.

| You see | It means | Do |
|---|---|---|
| A run that stays deferred | Nothing is waiting, or the daily limit is used up. | `chatgrade doctor` says which. |
| `wait_for_conversations` fails | A connection, a setting or a migration is missing. | Its log names the fix. |
| `finalize` fails | Some evaluations failed; its log says why. | They come back after 5, 30 and 180 minutes. |
| "Claude answered 401" | An account fault. The sensor pauses for 15 minutes. | Fix `anthropic_default`. |

Any task can be cleared safely: a stored verdict is never bought again. Settings are in the `[chatgrade]` section of
Airflow's configuration.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, Param

from chatgrade.orchestration.flow import DEFAULT_ARGS, evaluate, shared_params
from chatgrade.orchestration.selection import select_conversations
from chatgrade.orchestration.sensor import CompletedConversationSensor

with DAG(
    dag_id="chatgrade_single",
    description="Scores a sample of conversations as they complete.",
    doc_md=__doc__,
    schedule="@continuous",
    start_date=datetime(2020, 1, 1, tzinfo=UTC),
    max_active_runs=1,
    default_args=DEFAULT_ARGS,
    tags={"chatgrade"},
    params={
        "conversation_id": Param(
            None,
            type=["null", "string"],
            title="Conversation",
            description="The id of one conversation to evaluate. Leave it empty to take what is waiting.",
        ),
        **shared_params(),
    },
) as dag:
    # Slow retries keep a broken set-up from making a stream of failed runs.
    wait = CompletedConversationSensor(task_id="wait_for_conversations", retries=30, retry_delay=timedelta(seconds=45))
    evaluate(wait >> select_conversations())
