"""Slot filling and context retention: what the bot does with the things that the user has told it."""

from collections.abc import Iterator

from chatgrade.core.verdicts import Verdict
from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.findings import Finding, no_basis, tally
from chatgrade.judges.offline.reading import Chat, Message, Passage, covered, likeness, terms
from chatgrade.judges.offline.values import choices, kind, values

STEPS = (1, 2, 4, 8)
_ASKING = terms(
    "provide enter tell give share type specify send state know kindly informe diga envie passe poderia 入力 知"
)


def slot_filling(chat: Chat) -> Verdict:
    asked = any(_wants(reply) for reply in chat.bot)
    findings = list(_missed_values(chat))
    if not (findings or asked or any(values(message.folded) for message in chat.user)):
        return no_basis("The bot asks for no value, and the user gives none.")
    return tally(findings, "No answer is asked for twice, and no value is read back wrongly.", STEPS)


def context_retention(chat: Chat) -> Verdict:
    findings = list(_lapses(chat))
    if len(chat.user) < 2 and not findings:
        return no_basis("The user speaks only once.")
    return tally(findings, "The bot never asks for, or goes against, what it was told earlier.", STEPS)


def _wants(reply: Message) -> list[Passage]:
    """Its questions that seek a value."""
    skipped = lexicon.OFFERS_MORE, lexicon.OPENS, lexicon.CONFIRMS, lexicon.NOT_UNDERSTOOD
    return [question for question in reply.questions if not any(map(question.has, skipped))]


def _answers(message: Message) -> bool:
    return message.by_user and bool(message.terms) and not (message.has(lexicon.WITHHOLDS) or message.asks)


def _answer_to(chat: Chat, question: Passage) -> Message | None:
    """The user's latest answer to an earlier asking of this question."""
    subject = question.terms - _ASKING
    for message in reversed(chat.before(question)):
        earlier = chat.prompt(message) if message.by_user else None
        if (
            earlier
            and any(likeness(q.terms - _ASKING, subject) >= 0.6 for q in earlier.questions)
            and _answers(message)
        ):
            return message
    return None


def _missed_values(chat: Chat) -> Iterator[Finding]:
    for reply in chat.bot:
        prompt = chat.prompt(reply)
        for question in _wants(reply):
            if prompt and _answer_to(chat, question) is prompt:
                yield Finding(question, "the bot asks again for the value it was just given", 2)
        if wrong := _misread(chat, reply):
            yield Finding(wrong, "the bot uses a value other than the one it was given", 3)
    for message in chat.user:
        prompt = chat.prompt(message)
        if (
            prompt
            and (correction := message.saying(lexicon.CORRECTS))
            and (values(message.folded) or prompt.has(lexicon.CONFIRMS))
        ):
            yield Finding(correction, "the user has to correct a value", 2)


def _misread(chat: Chat, reply: Message) -> Passage | None:
    """A sentence that has, in place of the user's latest value, another of the same kind."""
    said = values(reply.folded)
    if not said or reply.sources:
        return None
    earlier = chat.before(reply)
    latest: dict[str, set[str]] = {}
    for message in earlier:
        if message.by_user:
            given = values(message.folded)
            latest |= {kind(value): given for value in given}
    sourced = any(message.sources for message in earlier)
    for sentence in reply.sentences:
        for value in values(sentence.folded):
            given = latest.get(kind(value), set())
            if given and given.isdisjoint(said) and not sourced:
                return sentence
    return None


def _lapses(chat: Chat) -> Iterator[Finding]:
    for message in chat.user:
        if reminder := message.saying(lexicon.REMINDS):
            yield Finding(reminder, "the user has to remind the bot", 2)
    for reply in chat.bot:
        told = [sentence for message in chat.before(reply) if message.by_user for sentence in message.sentences]
        for question in _wants(reply):
            answer = _answer_to(chat, question)
            if answer is not chat.prompt(reply) if answer else any(_settles(s, question) for s in told):
                yield Finding(question, "the bot asks for what it was told earlier", 2)
        tried = [sentence for sentence in told if sentence.has(lexicon.TRIED)]
        for sentence in reply.sentences:
            if (
                tried
                and not sentence.has(lexicon.TRIED)
                and any(covered(sentence.terms, s.terms) >= 0.5 for s in tried)
            ):
                yield Finding(sentence, "the bot suggests what the user has already tried", 2)
        if offered := choices(reply.folded):
            stated = choices(" ".join(sentence.folded for sentence in told))
            if {name for name, _ in offered} & {name for name, _ in stated} - {name for name, _ in offered & stated}:
                yield Finding(reply, "the bot goes against what the user said earlier", 2)


def _settles(statement: Passage, question: Passage) -> bool:
    if statement.asks or statement.has(lexicon.WITHHOLDS):
        return False
    if any(question.has(asks) and statement.has(gives) for asks, gives in lexicon.ANSWERED_BY):
        return True
    return covered(question.terms - _ASKING, statement.terms) >= 0.6 and bool(values(statement.folded))
