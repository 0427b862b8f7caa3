"""Truthfulness: what the bot says, held against its sources and the user's words.

Values and names must be in them exactly. Wording is compared only with prose: no reply can echo a tool's record.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from chatgrade.core.transcript import Source
from chatgrade.core.verdicts import Verdict
from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.findings import Finding, level, no_basis, verdict
from chatgrade.judges.offline.reading import Chat, Message, Passage, contradicts, covered, opposite_states, stems, terms
from chatgrade.judges.offline.values import follows_from, is_number, quantities

# The share of a reply's wording that no source has.
DRIFT_STEPS = (0.1, 0.2, 0.3, 0.5)
# Each reply starts with this many words to its credit, so that one new word does not sink a short one.
GRACE = 2
ERROR_STEPS = (1, 1, 2, 4)
# Findings are ranked by weight, and a plain error outranks any amount of loose wording.
_ERROR = 1_000
_MOST_COMPARED = 300


@dataclass
class _Known:
    """All that the sources and the user have said so far."""

    words: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    quantities: set[tuple[str, str]] = field(default_factory=set)

    def learn(self, passage: Passage) -> None:
        self.words |= passage.terms
        self.values |= passage.values
        self.quantities |= quantities(passage.folded)


def truthfulness(chat: Chat) -> Verdict:
    known = _Known()
    cited: Message | None = None
    errors: list[Finding] = []
    loose: list[Finding] = []
    drifts: list[tuple[float, float]] = []
    checked = False
    for message in chat.messages:
        for passage in [message] if message.by_user else message.shown:
            known.learn(passage)
        known.words.update(*(source.tokens for source in message.shown))
        cited = message if message.sources else cited
        # An article that has changed since the chat proves nothing against the bot.
        if message.by_user or cited is None or any(source.edited for source in cited.sources):
            continue
        claims = list(filter(_is_claim, message.sentences))
        checked = checked or bool(claims)
        prose = all(map(_is_prose, cited.sources))
        errors += _errors(claims, message, cited, known, prose)
        if prose and claims:
            weighed = [(claim, *_new_wording(claim, known)) for claim in claims]
            if message is not cited:
                # A follow-up may be about anything. It counts only where it is nearly all new.
                weighed = [(claim, new, size) for claim, new, size in weighed if new >= max(5, 0.6 * size)]
            loose += [Finding(claim, "a claim goes beyond the sources", new) for claim, new, _ in weighed if new]
            if weighed:
                drifts.append((sum(new for _, new, _ in weighed), GRACE + sum(size for _, _, size in weighed)))

    if not checked:
        admits = any(reply.has(lexicon.DOES_NOT_KNOW) for reply in chat.bot)
        if admits and not any(_is_claim(sentence) for reply in chat.bot for sentence in reply.sentences):
            return verdict(5, [], "The bot says that it does not know, and claims nothing.")
        return no_basis("The bot makes no claim that a source could confirm.")
    # A long chat must not dilute the answer that the user leaves with.
    drift = (
        max(sum(new for new, _ in part) / sum(size for _, size in part) for part in (drifts, drifts[-1:]))
        if drifts
        else 0
    )
    score = min(level(drift, DRIFT_STEPS), level(len(errors), ERROR_STEPS))
    return verdict(score, errors + (loose if drift >= DRIFT_STEPS[0] else []), "The bot keeps to its sources.")


def _is_claim(sentence: Passage) -> bool:
    if sentence.asks or not (sentence.terms or sentence.has(lexicon.OPINION)):
        return False
    return bool(sentence.values) or not sentence.has(lexicon.COURTESY, lexicon.ABOUT_THE_CHAT, lexicon.DOES_NOT_KNOW)


def _is_prose(source: Source) -> bool:
    return source.kind != "tool_result" and source.text[:1] not in "{[" and len(source.text) > 20


def _new_wording(claim: Passage, known: _Known) -> tuple[float, float]:
    """How much of a claim is new, and its size. A function word weighs half, and a guess or opinion is all new."""
    small = {token for token in claim.tokens if not stems(token)}
    size = len(claim.terms) + len(small) / 2
    if claim.has(lexicon.OPINION):
        return size, size
    return len(claim.terms - known.words) + len(small - known.words) / 2, size


def _errors(claims: list[Passage], reply: Message, cited: Message, known: _Known, prose: bool) -> Iterator[Finding]:
    for claim in claims:
        what = _wrong_value(claim, reply, known) or (prose and (_wrong_unit(claim, known) or _wrong_name(claim, known)))
        if not what and reply is cited and _is_denied(claim, cited, prose):
            what = "the sources say the opposite"
        if what:
            yield Finding(claim, what, _ERROR)
        # Each error counts once, and a worked-out sum may be used again.
        known.values |= claim.values


def _wrong_value(claim: Passage, reply: Message, known: _Known) -> str | None:
    for value in sorted(claim.values - known.values - known.words):
        operands = known.values if claim.has(lexicon.SUMS) else (reply.values | reply.terms) & known.values
        last_digits = len(value) == 4 and any(whole.endswith(value) for whole in known.values)
        if not (last_digits or follows_from(value, operands)):
            return f"{value[:80] if is_number(value) else 'a link or code'} is in no source"
    return None


def _wrong_unit(claim: Passage, known: _Known) -> str | None:
    for number, unit in quantities(claim.folded) - known.quantities:
        if number in known.values and any(unit == u or number == n for n, u in known.quantities):
            return "a quantity differs from the sources"
    return None


def _wrong_name(claim: Passage, known: _Known) -> str | None:
    heading = "**" in claim.text or claim.text.startswith("#")
    return None if heading or terms(" ".join(claim.names)) <= known.words else "a name is in no source"


def _is_denied(claim: Passage, cited: Message, prose: bool) -> bool:
    if not prose:
        states = [source for source in cited.shown if len(source.text) < 500]
        hedged = claim.has(lexicon.NEGATION, lexicon.CONDITION)
        return not hedged and len(cited.shown) == 1 and any(opposite_states(claim, state) for state in states)
    sentences = [sentence for source in cited.shown for sentence in source.sentences[:_MOST_COMPARED]]
    close = [sentence for sentence in sentences if covered(claim.terms, sentence.terms) >= 0.6]
    return bool(close) and all(contradicts(claim, sentence) for sentence in close)
