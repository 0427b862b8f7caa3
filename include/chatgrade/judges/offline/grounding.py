"""Truthfulness: what the bot says, held against its sources and the user's words."""

from chatgrade.core.folding import fold
from chatgrade.core.verdicts import Verdict
from chatgrade.judges.offline import lexicon
from chatgrade.judges.offline.findings import Finding, level, no_basis, verdict
from chatgrade.judges.offline.reading import Chat, terms
from chatgrade.judges.offline.values import follows_from, values


def truthfulness(chat: Chat) -> Verdict:
    known: set[str] = set()
    exact: set[str] = set()
    findings = []
    sourced, total, missing, wrong = False, 0, 0, 0
    for message in chat.messages:
        for source in message.sources:
            text = fold(f"{source.title}\n{source.text}")
            known |= terms(text)
            exact |= values(text)
            sourced = True
        if message.by_user:
            known |= message.terms
            exact |= values(message.folded)
        elif sourced:
            for sentence in message.sentences:
                if sentence.asks or sentence.has(lexicon.COURTESY) or sentence.has(lexicon.CLAIMS_NOTHING):
                    continue
                total += len(sentence.terms)
                if lacking := sentence.terms - known:
                    missing += len(lacking)
                    findings.append(Finding(sentence, "a claim goes beyond the sources", len(lacking)))
                for value in sorted(values(sentence.folded) - exact - known):
                    if not follows_from(value, values(message.folded) - {value}):
                        wrong += 1
                        findings.append(Finding(sentence, f"{value} is in no source", 100))
    if not total:
        return no_basis("There is no source to check the bot's words against.")
    score = min(level(missing / total, (0.1, 0.2, 0.35, 0.5)), level(wrong, (1, 1, 2, 3)))
    return verdict(score, findings, "What the bot says is in its sources.")
