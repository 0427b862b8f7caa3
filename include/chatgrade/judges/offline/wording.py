"""Coherence and conciseness: how the bot's own words are put together."""

import re
from collections import deque
from collections.abc import Iterator

from chatgrade.core.verdicts import Verdict
from chatgrade.core.words import count_words
from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.findings import Finding, level, no_basis, tally, verdict
from chatgrade.judges.offline.reading import MEMORY, Chat, Message, Passage, covered, likeness
from chatgrade.judges.offline.values import values

_SILENT = "The bot says nothing in its own words."
_STEP = re.compile(r"(?:^|\s)(?:(?:step|passo|手順) ?(\d)|(\d)[.)] )")
_STUTTER = re.compile(r"\b([a-z]{2,}(?: [a-z]+){0,2}) \1\b")


def coherence(chat: Chat) -> Verdict:
    if not chat.bot:
        return no_basis(_SILENT)
    findings = [*_contradictions(chat), *(finding for reply in chat.bot for finding in _disorder(reply))]
    return tally(findings, "No contradiction, broken text or step out of order was found.", (1, 2, 4, 6))


def _disorder(reply: Message) -> Iterator[Finding]:
    for sentence in reply.sentences:
        if sentence.has(lexicon.TEMPLATE):
            yield Finding(sentence, "a reply shows template text or markup", 2)
        elif sentence.has(_STUTTER):
            yield Finding(sentence, "a reply stumbles over its words")
    if reply.has(lexicon.DANGLING) and not reply.sources:
        yield Finding(reply.sentences[-1], "a reply breaks off", 2)
    steps = [int(a or b) for a, b in _STEP.findall(reply.folded)]
    marks = [s.has(lexicon.FIRST) for s in reply.sentences if s.has(lexicon.FIRST) or s.has(lexicon.LATER)]
    if (len(set(steps)) == len(steps) and steps != sorted(steps)) or (any(marks) and not marks[0]):
        yield Finding(reply, "steps are out of order", 2)


def _contradictions(chat: Chat) -> Iterator[Finding]:
    claims: deque[Passage] = deque(maxlen=MEMORY)
    for reply in chat.bot:
        if any(source.kind == "tool_result" for source in reply.sources):
            claims.clear()  # The facts may have changed.
        for sentence in reply.sentences:
            if len(sentence.terms) < 2 or sentence.asks:
                continue
            if any(_opposed(claim, sentence) for claim in claims) and not sentence.has(lexicon.OWNS_UP):
                yield Finding(sentence, "the bot contradicts itself", 2)
            claims.append(sentence)


def _opposed(one: Passage, other: Passage) -> bool:
    if likeness(one.terms, other.terms) < 0.3:
        return False
    opposite = any((one.has(a) and other.has(b)) or (one.has(b) and other.has(a)) for a, b in lexicon.OPPOSITES)
    negated = one.has(lexicon.NEGATION) != other.has(lexicon.NEGATION)
    same = max(covered(one.terms, other.terms), covered(other.terms, one.terms)) >= 0.8
    return opposite != negated and (opposite or same)


def conciseness(chat: Chat) -> Verdict:
    if not chat.bot:
        return no_basis(_SILENT)
    findings = [finding for reply in chat.bot for finding in _padding(reply)]
    share = sum(finding.weight for finding in findings) / max(1, sum(count_words(reply.text) for reply in chat.bot))
    return verdict(level(share, (0.1, 0.25, 0.45, 0.65)), findings, "Little or no padding or repetition was found.")


def _padding(reply: Message) -> Iterator[Finding]:
    """Sentences that could go, each weighing its words. A reply may have one short courtesy."""
    said: set[str] = set()
    courtesies = 0
    for sentence in reply.sentences:
        size = count_words(sentence.text)
        if sentence.has(lexicon.COURTESY) and not values(sentence.folded):
            courtesies += 1
            if courtesies > 1:
                yield Finding(sentence, "a reply piles up courtesies", size)
        elif sentence.has(lexicon.FILLER):
            yield Finding(sentence, "a reply has filler", size)
        elif (
            len(sentence.terms) > 2
            and covered(sentence.terms, said) >= 0.75
            and not (sentence.asks or values(sentence.folded))
        ):
            yield Finding(sentence, "a reply makes the same point twice", size)
        said |= sentence.terms
