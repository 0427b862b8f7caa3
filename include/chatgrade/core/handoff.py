"""Does a message ask for a person? English, Portuguese and Japanese.

A request is a word for a person on its own, or after a verb of asking or reaching. The patterns match folded text.
"""

import re

from rapidfuzz.distance import OSA

from chatgrade.core.folding import fold

_CLAUSE = re.compile(r"[^.,;:!?\n。、]+")

# Words that only ever mean the people behind the bot.
_STAFF = (
    r"(?:(?:live|real|actual|human) (?:person|people|human|agent|rep|support|help|chat|being)s?(?: being)?"
    r"|humans?|representatives?|reps?|operators?|agents?|advis[oe]rs?"
    r"|atendentes?|operadora?|humanos?|agentes?(?: humano)?|atendimento (?:humano|pessoal)"
    r"|pessoa (?:de verdade|real)|ser humano)"
)
# Words that mean them after "talk to" or "transfer me to".
_ANYONE = (
    rf"(?:{_STAFF}|person|people|some ?(?:one|body)|any(?:one|body)|staff|team|support|technician|tech|engineer|analyst"
    r"|specialist|expert|executive|manager|supervisor|(?:help|service) ?desk|customer (?:service|care)"
    r"|pessoa|alguem|suporte|tecnic[oa]|analista|especialista|gerente|equipe|atendimento|consultora?)"
)
_ARTICLES = r"(?:(?:an?|the|your|some|any|one of|another|live|real|actual|it|um|uma|o|algum|alguma|seu|sua) ){0,3}"
# What may follow the noun. Any other word makes it part of a longer name, as in "agent upgrade".
_END = (
    r"(?= ?$| (?:please|pls|plz|now|right|asap|immediately|thanks?|to|who|that|about|for|with|instead|here|i|and|not"
    r"|because|available|online|por|pf|pfv|agora|para|pra|que|sobre|urgente|disponivel|ai|aqui)\b)"
)
_COURTESY = r"(?:(?:hi|hello|hey|please|pls|plz|now|just|thanks|asap|ola|oi|por favor|pf|agora|urgente) ?)"

_LATIN = re.compile(
    "|".join(
        [
            rf"^{_COURTESY}*(?:{_ARTICLES}(?:{_STAFF}|customer (?:service|care)) ?){{1,5}}{_COURTESY}*$",
            rf"\b(?:talk|speak|chat|deal|falar|conversar) (?:\w+ )?(?:to|with|w|com|c) {_ARTICLES}{_ANYONE}\b",
            r"\b(?:(?:transfer|connect|put|pass|hand|switch|route|forward|send) (?:me|us)(?: through| over| in touch)?"
            r"|be (?:transferred|connected)|escalate(?: \w+){0,2}|me (?:transf|pass|encaminh|conect|coloc)\w+)"
            rf" (?:to|with|para|pra|pro|com|a|ao) {_ARTICLES}{_ANYONE}\b",
            r"\b(?:(?:transfer|connect|switch) (?:to|with)|transferir (?:para|pra)|want|need|like|prefer|get(?: me)?"
            r"|give me|have|reach|contact|help from|quero|queria|preciso(?: de)?|gostaria de|cham[ae]r?|atendid[oa] por)"
            rf" {_ARTICLES}(?:{_STAFF}|person|pessoa){_END}",
            rf"\b(?:is there|are there|tem|ha) {_ARTICLES}{_STAFF}{_END}",
            rf"\b(?:can|could) {_ARTICLES}{_STAFF} (?:help|look|assist|take)\b",
            r"(?:^|\b(?:please|pls|(?:can|could) (?:you|some ?(?:one|body))) )call me\b",
            r"\bpode me ligar\b|^me lig(?:a|ue)\b",
        ]
    )
)
# Said before the request, these turn it into a refusal, a fault report or a story.
_NOT_MEANT = re.compile(
    r"\b(?:don'?t|do not|no need|not|can'?t|cannot|unable|when(?:ever)?|without|nao|sem|quando)\b(?: \w+){0,3} $"
)

_JA_STAFF = "オペレーター?|有人(?:チャット|対応|サポート)?|ライブエージェント|ライブチャット|担当者|人間"
_JAPANESE = re.compile(
    rf"^(?:{_JA_STAFF})(?:を?お願い(?:します)?|希望)?$"
    rf"|(?:{_JA_STAFF}|担当|スタッフ|係員|誰か|(?<![一-龯])人)(?:の方|の人|さん)?[にとをへは]?(?:直接)?"
    r"(?:話(?:が|を)?(?:したい|せ|させ)|お話し|(?:つな|繋)(?:いで|げて|ぎ)|[代替変]わって|呼んで|切り替えて|相談したい"
    r"|(?:接続|転送|対応)して|お願い|希望|い(?:ます|ません)か)"
)

_OFTEN_MISTYPED = ("agent", "human", "person", "talk", "speak", "atendente", "representative")


def asks_for_person(text: str) -> bool:
    return any(_asks(clause) for clause in _CLAUSE.findall(fold(text)))


def _asks(clause: str) -> bool:
    words = " ".join(map(_respell, re.findall(r"[\w']+", clause)))
    if _JAPANESE.search(words.replace(" ", "")):
        return True
    return any(not _NOT_MEANT.search(words, max(0, m.start() - 60), m.start()) for m in _LATIN.finditer(words))


def _respell(word: str) -> str:
    """Undo two swapped letters."""
    return next(
        (known for known in _OFTEN_MISTYPED if OSA.distance(word, known) == 1 and sorted(word) == sorted(known)), word
    )
