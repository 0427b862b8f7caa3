"""Imports files. One call is one transaction: all of it is stored, or nothing."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from charset_normalizer import from_path
from sqlalchemy import Engine

from chatgrade.core.errors import InputError
from chatgrade.sources.records import Record, validate
from chatgrade.sources.storing import Counts, Writer
from chatgrade.store.database import importing


def read_json_lines(path: Path | str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each conversation of a file with its line number, checked as an import checks it."""
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252", "cp932"], threshold=10).best()
    for number, line in enumerate(str(text).split("\n"), 1):
        if line.strip():
            try:
                data = json.loads(line)
                validate(data)
            except (ValueError, InputError) as error:
                raise InputError(f"{path}, line {number}: {error}") from None
            yield number, data


def import_files(engine: Engine, paths: Iterable[Path | str]) -> Counts:
    found = ((f"{path}, line {n}", validate(data)) for path in paths for n, data in read_json_lines(path))
    return _store(engine, found)


def import_records(engine: Engine, records: Iterable[dict[str, Any]]) -> Counts:
    """Import conversations that are given as they would stand in a JSON Lines file."""
    return _store(engine, ((f"record {number}", validate(data)) for number, data in enumerate(records, 1)))


def _store(engine: Engine, found: Iterable[tuple[str, Record]]) -> Counts:
    with importing(engine) as db:
        writer = Writer(db)
        for place, record in found:
            writer.add(place, record)
        writer.flush()
    return writer.counts
