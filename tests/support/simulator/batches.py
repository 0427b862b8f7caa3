"""A Message Batch and how the API shows it."""

import secrets
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from .calls import Refused


@dataclass
class Batch:
    requests: list[dict]
    id: str = field(default_factory=lambda: f"msgbatch_{secrets.token_hex(12)}")
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    canceled_at: datetime | None = None
    ended_at: datetime | None = None
    results: list[str] = field(default_factory=list)
    """JSON lines, in the order of the requests."""
    counts: Counter = field(default_factory=Counter)

    @property
    def custom_ids(self):
        return [request["custom_id"] for request in self.requests]

    def describe(self, url):
        def stamp(moment):
            return moment and moment.isoformat().replace("+00:00", "Z")

        return {
            "id": self.id,
            "type": "message_batch",
            "processing_status": "ended" if self.ended_at else "canceling" if self.canceled_at else "in_progress",
            "request_counts": {
                "processing": 0 if self.ended_at else len(self.requests),
                **{kind: self.counts[kind] for kind in ("succeeded", "errored", "canceled", "expired")},
            },
            "created_at": stamp(self.created_at),
            "expires_at": stamp(self.created_at + timedelta(hours=24)),
            "ended_at": stamp(self.ended_at),
            "cancel_initiated_at": stamp(self.canceled_at),
            "archived_at": None,
            "results_url": self.ended_at and f"{url}/v1/messages/batches/{self.id}/results",
        }


def page(batches, query, url):
    """One page of the list, newest first."""
    newest = batches[::-1]
    ids, limit = [batch.id for batch in newest], query.get("limit", "20")
    if not (limit.isdecimal() and 1 <= int(limit) <= 1000):
        raise Refused("limit: must be between 1 and 1000")
    if (cursor := query.get("before_id") or query.get("after_id")) and cursor not in ids:
        raise Refused(f"No batch has the id {cursor}")
    if "before_id" in query:
        rest = newest[: ids.index(cursor)]
        shown = rest[-int(limit) :]
    else:
        rest = newest[ids.index(cursor) + 1 :] if cursor else newest
        shown = rest[: int(limit)]
    return {
        "data": [batch.describe(url) for batch in shown],
        "has_more": len(rest) > len(shown),
        "first_id": shown[0].id if shown else None,
        "last_id": shown[-1].id if shown else None,
    }
