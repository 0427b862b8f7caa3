"""Writes rows in bulk, through COPY."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table, text

Row = Mapping[str, Any]


def _cell(value: object) -> str:
    if value is None:
        return ""
    return '"' + str(value).replace('"', '""') + '"'


def copy(db: Connection, table: str, rows: Sequence[Row]) -> None:
    """Add rows that all have the same columns, in the same order."""
    if not rows:
        return
    data = "".join(",".join(map(_cell, row.values())) + "\n" for row in rows)
    statement = f"COPY {table} ({_names(rows[0])}) FROM STDIN (FORMAT csv)"
    with db.connection.cursor() as cursor:  # type: ignore[attr-defined]
        cursor.copy_expert(statement, io.BytesIO(data.encode()), 1 << 16)


def upsert(db: Connection, table: Table, rows: Sequence[Row]) -> int:
    """Add rows, or set their columns where `sys_id` is known. Returns how many were new or different."""
    if not rows:
        return 0
    stage, columns = f"pg_temp.staged_{table.name}", list(rows[0])
    db.execute(text(f"CREATE TEMP TABLE IF NOT EXISTS {stage} ON COMMIT DROP AS TABLE {table.name} WITH NO DATA"))
    copy(db, stage, list({row["sys_id"]: row for row in rows}.values()))
    names, old, new = _names(columns), _names(columns, "old."), _names(columns, "excluded.")
    written = db.execute(
        text(
            f"INSERT INTO {table.name} AS old ({names}) SELECT {names} FROM {stage} "
            f"ON CONFLICT (sys_id) DO UPDATE SET ({names}) = ROW({new}) WHERE ROW({old}) IS DISTINCT FROM ROW({new})"
        )
    ).rowcount
    db.execute(text(f"TRUNCATE {stage}"))
    return written


def _names(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in columns)
