"""The exact values in a text: numbers, codes, links and placeholders."""

import re
from collections.abc import Iterable

from chatgrade.judges.offline import lexicon

_LINK = r"(?:https?://|www\.)[!-~]+|(?<![a-z0-9.@-])[a-z0-9][a-z0-9.@-]{0,80}\.(?:com|org|net|io|gov|edu|br|jp|example)(?![a-z])[!-~]*"
_VALUE = re.compile(
    rf"(?P<link>{_LINK})|(?P<code><[a-z_]+_\d+>|(?<![a-z])[a-z]{{1,10}}-?\d[a-z0-9]*)|(?P<number>\d+(?:[.,]\d+)*)(?P<pm>(?::\d\d)? ?pm)?"
)
_LIST_MARK = re.compile(r"^[#*\s-]*(?:(?:step|option|passo|opcao|手順) ?\d+|\d\d?[.)](?!\d))")
_THOUSANDS = re.compile(r"[.,](?=\d{3}(?!\d))")
_DIGIT_OR_LINK = re.compile(r"\d|[a-z]\.[a-z]")


def values(folded: str) -> set[str]:
    """Each value in one spelling, so that 1,500.00 is 1500 and 4 pm is 16."""
    if not _DIGIT_OR_LINK.search(folded):
        return set()
    return {_spelling(match) for match in _VALUE.finditer(_LIST_MARK.sub("", folded))}


def _spelling(match: re.Match[str]) -> str:
    if link := match["link"]:
        return re.sub(r"^(?:https?://)?(?:www\.)?", "", re.split(r"[\])\"'<>]", link)[0]).rstrip(".,;:!?/*`")
    if code := match["code"]:
        return code.replace("-", "")
    whole, _, fraction = _THOUSANDS.sub("", match["number"]).replace(",", ".").partition(".")
    whole = whole.lstrip("0") or "0"
    if match["pm"] and len(whole) <= 2 and int(whole) < 12:
        whole = str(int(whole) + 12)
    return f"{whole}.{fraction}" if fraction.strip("0") else whole


def is_number(value: str) -> bool:
    return len(value) < 16 and value.replace(".", "", 1).isdecimal()


def kind(value: str) -> str:
    """Values of one kind can be mistaken for each other: two numbers of a length, or two codes of a pattern."""
    return re.sub(r"\d", "0", value)


def choices(folded: str) -> set[tuple[str, int]]:
    return {
        (name, n) for name, options in lexicon.CHOICES.items() for n, cue in enumerate(options) if cue.search(folded)
    }


def follows_from(value: str, others: Iterable[str]) -> bool:
    """Is it the sum, difference or product of two of the others, or the sum of them all?"""
    if not is_number(value):
        return False
    goal, numbers = float(value), {float(other) for other in others if is_number(other)}
    partners = (partner for n in numbers for partner in (goal - n, goal + n, goal / n if n else goal))
    return any(round(partner, 2) in numbers for partner in partners) or round(sum(numbers), 2) == goal
