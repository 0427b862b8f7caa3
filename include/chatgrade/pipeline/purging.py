"""Purges in short transactions, so that a replication job is never held up for long."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from chatgrade.pipeline import outcomes
from chatgrade.pipeline.context import Advance, Context, unwatched
from chatgrade.store import purging, sets

CHUNK = 500


def purge(context: Context, ids: Sequence[str], advance: Advance = unwatched) -> None:
    for first in range(0, len(ids), CHUNK):
        some = ids[first : first + CHUNK]
        context.transact(partial(purging.purge, ids=some))
        advance(len(some))
    context.transact(sets.close)
    outcomes.refresh(context.engine, context.settings)


def apply_retention(context: Context) -> int:
    """Returns how many conversations were purged."""
    if not (days := context.settings.retention_days):
        return 0
    ids = context.transact(partial(purging.older_than, before=datetime.now(UTC) - timedelta(days=days)))
    purge(context, ids)
    return len(ids)
