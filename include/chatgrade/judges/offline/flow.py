"""Smooth flow: loops, restarts and dead ends."""

from collections.abc import Iterator

from chatgrade.core.verdicts import Verdict
from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.findings import Finding, tally
from chatgrade.judges.offline.reading import Chat, Message, likeness

SAME = 0.8


def smooth_flow(chat: Chat) -> Verdict:
    return tally(_stalls(chat), "No loop, restart or dead end was found.", (1, 2, 4, 8))


def is_sent_again(chat: Chat, reply: Message) -> bool:
    prompt = chat.prompt(reply)
    if (prompt and prompt.has(lexicon.ASKS_TO_REPEAT)) or (len(reply.terms) < 4 and reply.has(lexicon.OFFERS_MORE)):
        return False
    return any(not earlier.by_user and likeness(earlier.terms, reply.terms) >= SAME for earlier in chat.before(reply))


def _stalls(chat: Chat) -> Iterator[Finding]:
    replies = chat.bot
    for position, reply in enumerate(replies):
        stop = reply.saying(lexicon.FAILS) or reply.saying(lexicon.NOT_UNDERSTOOD)
        if stop and not reply.has(lexicon.WAY_FORWARD):
            if reply is replies[-1]:
                yield Finding(stop, "the chat ends with no way forward", 4)
            else:
                yield Finding(stop, "the bot stalls")
        if is_sent_again(chat, reply):
            yield Finding(reply, "the bot sends a reply again", 2)
        elif position > 1 and (opening := reply.saying(lexicon.OPENS)) and not reply.has(lexicon.OFFERS_MORE):
            yield Finding(opening, "the bot starts over", 2)
    for message in chat.user:
        if complaint := message.saying(lexicon.FRUSTRATED):
            yield Finding(complaint, "the user says that the chat is going nowhere", 2)
