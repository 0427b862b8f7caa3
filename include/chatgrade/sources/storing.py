"""Stores whole conversations as rows of the source tables."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, any_, delete, select, text

from chatgrade.core.errors import InputError
from chatgrade.sources.bulk import Row, copy, upsert
from chatgrade.sources.records import Entry, Record
from chatgrade.store.database import lock
from chatgrade.store.tables.source import conversations, interactions, messages, purged

# Of text and rows held in memory between two writes.
BATCH_BYTES = 4_000_000


@dataclass(slots=True)
class Counts:
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    purged: int = 0
    messages: int = 0
    """Of the new and changed conversations."""


@dataclass(frozen=True, slots=True)
class _Waiting:
    place: str
    record: Record
    digest: str


class Writer:
    """Gathers conversations and writes them a batch at a time. Call `flush` after the last."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.counts = Counts()
        self._batch: list[_Waiting] = []
        self._bytes = 0
        lock(db, "import")
        db.execute(
            text('CREATE TEMP TABLE seen (id text COLLATE "C" PRIMARY KEY, digest text, place text) ON COMMIT DROP')
        )

    def add(self, place: str, record: Record) -> None:
        content = record.model_dump_json(exclude_defaults=True).encode()
        self._batch.append(_Waiting(place, record, hashlib.sha256(content).hexdigest()[:32]))
        self._bytes += len(content) + 500 * (2 + len(record.messages))
        if self._bytes > BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        batch = self._first_sightings()
        self._batch, self._bytes = [], 0
        ids = list(batch)
        known = select(conversations.c.sys_id, conversations.c.import_digest).where(conversations.c.sys_id == any_(ids))
        stored = {row.sys_id: row.import_digest for row in self.db.execute(known)}
        gone = set(self.db.scalars(select(purged.c.conversation_id).where(purged.c.conversation_id == any_(ids))))
        todo = [item for key, item in batch.items() if key not in gone and stored.get(key) != item.digest]
        changed = sum(item.record.id in stored for item in todo)

        self.db.execute(delete(messages).where(messages.c.conversation == any_([item.record.id for item in todo])))
        upsert(self.db, conversations, [_conversation_row(item.record, item.digest) for item in todo])
        upsert(self.db, interactions, [_interaction_row(item.record) for item in todo])
        rows = [row for item in todo for row in _message_rows(item.record)]
        copy(self.db, messages.name, rows)

        self.counts.new += len(todo) - changed
        self.counts.changed += changed
        self.counts.purged += len(gone)
        self.counts.unchanged += len(batch) - len(todo) - len(gone)
        self.counts.messages += len(rows)

    def _first_sightings(self) -> dict[str, _Waiting]:
        """The batch without repeats. What this import has met is kept in the database, so memory stays flat."""
        ids = [item.record.id for item in self._batch]
        earlier = self.db.execute(text("SELECT id, digest, place FROM pg_temp.seen WHERE id = ANY(:ids)"), {"ids": ids})
        seen = {row.id: (row.digest, row.place) for row in earlier}
        first: dict[str, _Waiting] = {}
        for item in self._batch:
            key = item.record.id
            if key not in seen:
                seen[key], first[key] = (item.digest, item.place), item
            elif seen[key][0] != item.digest:
                raise InputError(f"{item.place}: conversation {key!r} differs from the one at {seen[key][1]}.")
        copy(self.db, "pg_temp.seen", [{"id": k, "digest": v.digest, "place": v.place} for k, v in first.items()])
        return first


def _conversation_row(record: Record, digest: str) -> Row:
    return {
        "sys_id": record.id,
        "state": record.state,
        "device_type": record.channel,
        "conversation_completed": record.completed_at,
        "consumer": record.user,
        "attributes": json.dumps(record.attributes),
        "import_digest": digest,
    }


def _interaction_row(record: Record) -> Row:
    return {
        "sys_id": f"{record.id}:interaction",
        "channel_metadata_table": conversations.name,
        "channel_metadata_document": record.id,
        "application": record.scope,
        "opened_for": record.user,
    }


def _message_rows(record: Record) -> Iterator[Row]:
    for position, entry in enumerate(record.messages, 1):
        yield {
            "sys_id": record.message_id(position),
            "conversation": record.id,
            "sequence": position,
            "direction": "inbound" if entry.role == "user" else "outbound",
            "is_agent": entry.role == "live_agent",
            "message_type": "text",
            "payload": entry.content,
            "is_sensitive": entry.secure,
            "send_time": entry.sent_at,
            "handoff": entry.handoff,
            "sources": _sources(entry),
        }


def _sources(entry: Entry) -> str | None:
    if entry.articles or entry.catalog_items or entry.tool_results:
        return entry.model_dump_json(include={"articles", "catalog_items", "tool_results"})
    return None
