"""The rows of a CSV file or of an Excel workbook's sheets, as lists of text."""

import csv
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache
from itertools import islice
from typing import Any, BinaryIO, TextIO

from chatgrade.core.errors import InputError
from chatgrade.sources.options import Reading
from chatgrade.sources.spelling import as_text
from chatgrade.sources.text import MAX_CHARS, lines, too_long

Grid = Iterator[list[str]]

HEADER_WITHIN = 50
MAX_WORKBOOK_BYTES = 1_000_000_000
_DELIMITERS = ",;\t|"


def csv_openings(file: TextIO) -> Iterator[tuple[str, list[list[str]]]]:
    """The first lines as each delimiter would cut them. The right one is the one that shows a header."""
    opening = [line[:10_000] for line in islice(lines(file), HEADER_WITHIN)]
    file.seek(0)
    for delimiter in _DELIMITERS:
        yield delimiter, [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in opening]


def csv_rows(file: TextIO, delimiter: str, skip: int, reading: Reading) -> Grid:
    """The rows after the first `skip` lines."""
    csv.field_size_limit(MAX_CHARS)
    # Spaces after a closing quote, and DOS's end-of-file mark, would count as stray text.
    source = (line.rstrip(" \n\x1a") + "\n" for line in lines(file))
    rows = csv.reader(islice(source, skip, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        while True:
            reading.line = skip + rows.line_num + 1
            if (row := next(rows, None)) is None:
                return
            yield row
    except csv.Error as error:
        if "limit" in str(error):
            raise too_long("a cell") from None
        raise InputError('a quote is not closed, or text follows it. Inside a cell, write " as "".') from None


def excel_sheets(file: BinaryIO, reading: Reading) -> Iterator[Grid]:
    """Each visible sheet, or the one that the user named."""
    from openpyxl import load_workbook

    name, wanted = reading.name, reading.options.sheet
    reading.unit = "row"
    with ExitStack() as stack:

        @cache
        def workbook(computed: bool) -> Any:
            # openpyxl warns of styles and extensions that it does not keep.
            with warnings.catch_warnings(action="ignore"):
                return stack.enter_context(closing(load_workbook(file, read_only=True, data_only=computed)))

        def cells(title: str, computed: bool) -> Iterator[Any]:
            sheet = workbook(computed)[title]
            sheet.reset_dimensions()  # some programs state them wrongly, and rows would be lost
            return enumerate(sheet.iter_rows(), 1)

        def rows(title: str) -> Grid:
            results = None
            try:
                for reading.line, row in cells(title, False):
                    reading.progress(f"Reading {reading.name}, rows", reading.line, None)
                    values = [cell.value for cell in row]
                    if any(cell.data_type == "f" for cell in row):
                        results = results or cells(title, True)
                        computed = next(found for number, found in results if number == reading.line)
                        # Text that starts with = is often taken for a formula, which then has no result.
                        values = [
                            v if c.value is None or c.data_type == "e" else c.value
                            for v, c in zip(values, computed, strict=True)
                        ]
                    yield list(map(_cell, values))
            except _DAMAGE:
                raise _damaged() from None

        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"the workbook unpacks to more than {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
            sheets = workbook(False).worksheets
        except _DAMAGE:
            raise _damaged() from None
        titles = [s.title for s in sheets if (s.title == wanted if wanted else s.sheet_state == "visible")]
        if not titles:
            raise InputError(f"it has no sheet `{wanted}`, only {', '.join(sheet.title for sheet in sheets)}.")
        for title in titles:
            reading.name = f"{name}, sheet {title}"
            yield rows(title)
    reading.name = name


_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError, TypeError, OSError)


def _damaged() -> InputError:
    return InputError("it is a zip archive, but not an Excel workbook that can be read.")


def _cell(value: object) -> str:
    text = as_text(value)
    return text.replace("_x000D_", "") if "_x" in text else text
