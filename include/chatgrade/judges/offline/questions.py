"""The bot's questions that seek a value, which slot filling and context retention both follow."""

from dataclasses import dataclass

from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.reading import Chat, Message, Passage, Terms, likeness, terms

_REQUEST_WORDS = terms(lexicon.REQUEST_WORDS)
_NOT_FOR_A_VALUE = lexicon.OFFERS_MORE, lexicon.STARTS_OVER, lexicon.CONFIRMS, lexicon.NOT_UNDERSTOOD
_MOST_IN_A_REPLY = 10


@dataclass(frozen=True)
class Question:
    sentence: Passage
    subject: Terms
    """What it asks for: "asset" and "tag" in "Please give me your asset tag"."""

    def repeats(self, other: "Question") -> bool:
        if self.sentence.values != other.sentence.values:
            return False
        return self.subject <= other.subject or likeness(self.subject, other.subject) >= 0.6


def questions(chat: Chat) -> dict[Message, list[Question]]:
    return {reply: _questions(reply)[:_MOST_IN_A_REPLY] for reply in chat.bot}


def _questions(reply: Message) -> list[Question]:
    return [
        Question(sentence, subject)
        for sentence in reply.sentences
        if sentence.asks and sentence.has(lexicon.SEEKS_VALUE) and not sentence.has(*_NOT_FOR_A_VALUE)
        if (subject := sentence.terms - _REQUEST_WORDS or sentence.terms)
    ]


def is_answer(passage: Passage) -> bool:
    return bool(passage.terms) and not (passage.asks or passage.has(lexicon.WITHHOLDS))
