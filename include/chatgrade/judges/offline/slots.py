"""Slot filling: what the bot does with the answer that it has just been given."""

from collections.abc import Iterator
from itertools import pairwise

from chatgrade.core.verdicts import Verdict
from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.findings import Finding, no_basis, tally
from chatgrade.judges.offline.intent import correction
from chatgrade.judges.offline.lexicon import Cue
from chatgrade.judges.offline.questions import Question, is_answer, questions
from chatgrade.judges.offline.reading import Chat, Message, Passage, stems, terms
from chatgrade.judges.offline.values import is_number, shape


def slot_filling(chat: Chat) -> Verdict:
    asked = questions(chat)
    findings = list(_missed_values(chat, asked))
    if not (findings or any(asked.values()) or any(message.values for message in chat.user)):
        return no_basis("The bot asks for no value, and the user gives none.")
    return tally(findings, "No answer is asked for twice, and no value is read back wrongly.")


def _missed_values(chat: Chat, asked: dict[Message, list[Question]]) -> Iterator[Finding]:
    for reply in chat.bot:
        if not (answer := chat.prompt(reply)):
            continue
        asking = chat.prompt(answer)
        open_questions = asked.get(asking, []) if asking and is_answer(answer) else []
        # After a look-up, the bot may have good reason to ask again or to name other values.
        if not reply.sources:
            for question in asked[reply]:
                if any(question.repeats(earlier) for earlier in open_questions):
                    yield Finding(question.sentence, "the bot asks again for the value it was just given", 2)
            subject = frozenset().union(*(question.subject for question in open_questions))
            for sentence in reply.sentences:
                if _misreads(sentence, reply, answer, subject) and not _is_sourced(chat, sentence):
                    yield Finding(sentence, "the bot uses a value other than the one it was given", 3)
    for message in chat.user:
        prompt = chat.prompt(message)
        if prompt and (corrects := correction(chat, message)) and prompt.has(lexicon.CONFIRMS, lexicon.DONE):
            yield Finding(corrects, "the user has to correct a value", 2)


def _misreads(sentence: Passage, reply: Message, answer: Message, subject: frozenset[str]) -> bool:
    """Has the sentence another value where the user's should be? `subject` is what the user was asked for."""
    for given in answer.values - reply.values:
        for used in sentence.values - answer.values:
            same_place = _neighbours(sentence, used) & (_neighbours(answer, given) | subject)
            if same_place and is_number(given) == is_number(used):
                return True
            if shape(given) == shape(used) and (len(given) > 2 or not subject) and _reads_back(sentence):
                return True
    if not (subject and _reads_back(sentence)):
        return False
    if swaps(lexicon.DAYS, [answer], reply):
        return True
    short_and_unused = len(answer.terms) <= 3 and not answer.values and not answer.terms & reply.terms
    return short_and_unused and any(_neighbours(sentence, name.lower()) & subject for name in sentence.names)


def swaps(options: tuple[Cue, ...], said: list[Message], reply: Message) -> bool:
    """Does the reply name only options other than those that the user named?"""
    offered = [option for option in options if reply.has(option)]
    if not offered or any(message.has(*offered) for message in said):
        return False
    return any(message.has(*options) for message in said)


def _reads_back(sentence: Passage) -> bool:
    return sentence.has(lexicon.DONE, lexicon.CONFIRMS)


def _neighbours(passage: Passage, value: str) -> set[str]:
    """The terms on either side of a value, which say what it is: "room 412", "3 keyboards"."""
    pairs = (pair for a, b in pairwise(passage.tokens) for pair in ((a, b), (b, a)))
    return {term for token, beside in pairs if token == value for term in stems(beside)}


def _is_sourced(chat: Chat, sentence: Passage) -> bool:
    shown = [source for message in chat.before(sentence, by_user=False) for source in message.shown]
    stated = sentence.values | terms(" ".join(sentence.names))
    return any(stated & (source.values | source.terms) for source in shown)
