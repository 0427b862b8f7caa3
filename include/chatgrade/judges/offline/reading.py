"""A transcript as the signals read it: messages, their sentences, and the terms that carry their meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from chatgrade.core.folding import fold
from chatgrade.core.transcript import Source, Transcript
from chatgrade.judges.offline import lexicon

Terms = frozenset[str]

# How many earlier messages or sentences a signal compares with. It keeps the time linear in a chat's length.
MEMORY = 40

_BREAK = re.compile(r"\n|(?<=[。！？])|(?<=[.!?])(?<!\b\d\.)(?<!\b\d\d\.)(?<!\b[A-Za-z]\.) ")
# Hiragana are left out: they mostly spell particles and endings.
_TOKEN = re.compile(r"<[a-z_]+_\d+>|[ァ-ヺー]{2,}|[一-鿿々]+|[^\W_\u3000-\u9fff]+(?:'[a-z]+)?")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ly|ies|es|ando|endo|ad[oa]s?|ar|ei|ou|[aeo]s?|(?<!s)s|y)$")


@dataclass(frozen=True, slots=True)
class Passage:
    """A message, or one sentence of it."""

    turn: int
    text: str
    folded: str
    terms: Terms

    def has(self, cue: re.Pattern[str]) -> bool:
        return cue.search(self.folded) is not None

    @property
    def asks(self) -> bool:
        return "?" in self.folded[-3:] or self.has(lexicon.ASKS)


@dataclass(frozen=True, slots=True)
class Message(Passage):
    by_user: bool
    sentences: tuple[Passage, ...]
    sources: tuple[Source, ...]

    def saying(self, cue: re.Pattern[str]) -> Passage | None:
        """The first sentence with this cue."""
        return next((sentence for sentence in self.sentences if sentence.has(cue)), None)

    @property
    def questions(self) -> list[Passage]:
        return [sentence for sentence in self.sentences if sentence.asks]


@dataclass(frozen=True, slots=True)
class Chat:
    messages: tuple[Message, ...]

    @property
    def user(self) -> list[Message]:
        return [message for message in self.messages if message.by_user]

    @property
    def bot(self) -> list[Message]:
        """The bot's messages that have words of its own."""
        return [message for message in self.messages if not message.by_user and message.text]

    def before(self, passage: Passage) -> tuple[Message, ...]:
        """The recent messages before this one, oldest first."""
        return self.messages[max(0, passage.turn - 1 - MEMORY) : passage.turn - 1]

    def prompt(self, passage: Passage) -> Message | None:
        """The message just before this one, if the other side sent it."""
        earlier = self.before(passage)
        return earlier[-1] if earlier and earlier[-1].by_user != self.messages[passage.turn - 1].by_user else None


def read(transcript: Transcript) -> Chat:
    messages = []
    for number, turn in enumerate(transcript.turns, 1):
        parts = tuple(sentences(number, turn.text))
        folded, meaning = " ".join(part.folded for part in parts), frozenset().union(*(part.terms for part in parts))
        messages.append(Message(number, turn.text, folded, meaning, turn.speaker == "user", parts, turn.sources))
    return Chat(tuple(messages))


def sentences(turn: int, text: str) -> Iterator[Passage]:
    for piece in _BREAK.split(text):
        if sentence := piece.strip():
            folded = fold(sentence)
            yield Passage(turn, sentence, folded, terms(folded))


def terms(folded: str) -> Terms:
    """The stems of the content words."""
    return frozenset(term for token in set(_TOKEN.findall(folded)) for term in _stems(token))


@lru_cache(maxsize=50_000)
def _stems(token: str) -> tuple[str, ...]:
    word = token.partition("'")[0]
    if word in lexicon.FUNCTION_WORDS or token.endswith("n't"):
        return ()
    if "一" <= word[0] <= "鿿":
        # With no dictionary, each pair of neighbouring kanji stands for a word.
        return tuple(word[at : at + 2] for at in range(max(1, len(word) - 1)))
    if word in lexicon.NUMBER_WORDS:
        return (lexicon.NUMBER_WORDS[word],)
    if not word.isalpha():
        return (word.lstrip("0") or "0",)
    return (_ENDING.sub("", word)[:6],) if len(word) > 1 else ()


def likeness(one: Terms, other: Terms) -> float:
    """The share of their terms that two passages have in common."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0


def covered(part: Terms, whole: Terms | set[str]) -> float:
    """The share of `part` that `whole` has."""
    return len(part & whole) / len(part) if part else 0
