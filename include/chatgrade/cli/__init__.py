"""The `chatgrade` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

from chatgrade.cli import agreement, bring, db, report
from chatgrade.cli.app import app, say
from chatgrade.core.errors import ChatgradeError

__all__ = ["agreement", "app", "bring", "db", "main", "report"]


def main() -> None:
    try:
        app()
    except ChatgradeError as error:
        say(f"Error: {error}", style="red")
        sys.exit(2)
