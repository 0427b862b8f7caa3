"""Commands that bring conversations in."""

from pathlib import Path
from typing import Annotated

import typer

from chatgrade.cli.app import app, database, say


@app.command("import")
def import_(files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Import conversations from files."""
    from chatgrade.sources.files import import_files

    counts = import_files(database(), files)
    say(f"Conversations: {counts.new:,} new, {counts.changed:,} changed, {counts.unchanged:,} unchanged.")
