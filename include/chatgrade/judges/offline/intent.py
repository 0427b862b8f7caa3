"""Intent accuracy: signs that the bot missed what the user wanted."""

from collections.abc import Iterator

from chatgrade.core.folding import fold
from chatgrade.core.verdicts import Verdict
from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.findings import Finding, tally
from chatgrade.judges.offline.flow import is_sent_again
from chatgrade.judges.offline.reading import Chat, Message, likeness
from chatgrade.judges.offline.topics import topics_in

ALIKE = 0.6


def intent_accuracy(chat: Chat) -> Verdict:
    return tally(_misses(chat), "The user never has to repeat or correct a request.", (1, 2, 4, 8))


def _misses(chat: Chat) -> Iterator[Finding]:
    for message in chat.user:
        if correction := message.saying(lexicon.CORRECTS):
            yield Finding(correction, "the user corrects the bot", 2)
        elif any(m.by_user and likeness(m.terms, message.terms) >= ALIKE for m in chat.before(message)):
            yield Finding(message, "the user repeats a request")
    for reply in chat.bot:
        if admission := reply.saying(lexicon.NOT_UNDERSTOOD):
            yield Finding(admission, "the bot says that it does not understand")
        elif is_sent_again(chat, reply):
            yield Finding(reply, "the bot falls back on an earlier reply")
        elif _changes_subject(chat, reply):
            yield Finding(reply, "the reply is about another subject", 2)


def _changes_subject(chat: Chat, reply: Message) -> bool:
    prompt = chat.prompt(reply)
    if not prompt or len(prompt.terms & reply.terms) > 1 or not (asked := topics_in(prompt.folded)):
        return False
    answered = topics_in(" ".join([reply.folded, *(fold(source.title) for source in reply.sources)]))
    return bool(answered) and set(asked).isdisjoint(answered)
