"""Replaces personal data and secrets in a transcript with placeholders such as <EMAIL_1>."""

import re
from collections.abc import Iterable, Mapping

from chatgrade.core.transcript import Transcript

_EMAIL = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"


def redact(
    transcript: Transcript, *, secrets: Iterable[str] = (), user: str | None = None, attributes: Mapping[str, str] = {}
) -> Transcript:
    """`secrets` are the texts of inputs marked secure; `user` and `attributes` are the user's own record."""
    known = [rf"(?<!\w){re.escape(secret)}(?!\w)" for secret in sorted(secrets, key=len, reverse=True) if secret]
    pattern = re.compile("|".join([f"(?P<email>{_EMAIL})", *known]))
    seen: dict[str, dict[str, int]] = {"EMAIL": {}, "SECRET": {}}

    def placeholder(match: re.Match[str]) -> str:
        kind = "EMAIL" if match["email"] else "SECRET"
        return f"<{kind}_{seen[kind].setdefault(match[0].lower(), len(seen[kind]) + 1)}>"

    return transcript.map_text(lambda text: pattern.sub(placeholder, text))
