"""People's names, and the logins made from them. Each part of a name has its own placeholder."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .page import KANJI, LETTER, Finding, Link, Page, Phrases, words_of
from .spelling import fold
from .vocabulary import AROUND_NAMES, MONTHS, ORDINARY, RARELY_NAMES, THINGS, WORDLIKE

_PART = re.compile(rf"{LETTER}{{1,30}}+(?:'(?!s\b){LETTER}{{1,30}}+)?(?!{LETTER}|[0-9_@]|\.{LETTER}|[:=])")
_BETWEEN_PARTS = re.compile(r" |-|(?<=\b\w)\. ?|(?<=\b[MDS]r)\. |(?<=Mrs|Sra|Dra)\. |(?<=Ms)\. ")
_JAPANESE_PART = (
    rf"{KANJI}{{1,6}}(?:(?!です|さん|とい)[ぁ-ん]{{2,3}}?(?=です|と申|とい|[\"\n]|$))?"
    r"|[ァ-ヺー]{2,12}"
    r"|(?!です|さん|とい)[ぁ-ん]{2,8}?(?=です|と申|[\"\n ]|$)"
)
_JAPANESE = re.compile(
    rf"({_JAPANESE_PART})(?:[ ・]?({_JAPANESE_PART}))?(?=です|と申|とい|さん|様|でござ|[\"\n。、,()|\\ ]|$)"
)
_HONORIFIC = re.compile("と申します|さん|様(?![々子式])")
_BEFORE_HONORIFIC = re.compile(rf"(?<!{KANJI})(?<![おご])({KANJI}{{1,5}})(?: ({KANJI}{{1,3}}))? ?$")
_NOT_JAPANESE_NAME = re.compile(
    ".*(?:[者員長客皆各部課係名機室書]|申請|設定|管理|精算|担当|会社|上司|同僚|先生|不明|変更|必須|必要|入力|ユーザー?)|.?[同仕模多異一奥貴神王]"
    "|はい|いいえ|[こそあど][れのちこ].*|わか.*|なん.*|何"
)
_LOGIN = re.compile(rf"(?:\w{{1,20}}\\{{1,2}})?((?:{LETTER}|[0-9])(?:{LETTER}|[0-9_]|[.-](?=\w)){{2,63}}+)(?![@(])")
_LOGIN_TAIL = re.compile(r"(?:[a-z0-9_]|\.(?=[a-z0-9])){0,40}")
_PERSON_NEARBY = re.compile(r"e-?mail|phone|birth|\bdob\b|department|user|employee|customer|passenger|caller|manager")
_THING_NEARBY = re.compile(r"version|price|sku|model|serial|vendor|categor|product|cuisine|hostname|quantity")
_END_OF_NAME = re.compile(r"[.,;!)]|\n|\Z| (?:and|from|here|in|with|e|d[aeo]|aqui)\b| -")
_SENTENCE_START = re.compile(r"(?:^|[.!?\n] ?|[-*#] ?)$")


def read(page: Page, start: int, link: Link) -> Iterator[Finding]:
    """After a label that can only mean a person's name."""
    if link == "bare" and not page.text[start : start + 1].isupper():
        return
    parts = _parts(page, start, link, any_case=page.role(start) != "article")
    if link == "quoted" or (parts and (page.role(start) != "article" or len(parts) > 1)):
        yield from parts


def read_unsure(page: Page, start: int, link: Link) -> Iterator[Finding]:
    """After a plain "name", which things have too."""
    if link not in ("quoted", "field"):
        return
    nearby = page.before(start, 120).rpartition("}")[2] + page.after(start, 160).partition("}")[0]
    person = page.role(start) in ("user", "record") or _PERSON_NEARBY.search(nearby)
    parts = _parts(page, start, link, any_case=page.role(start) in ("user", "record"))
    in_full = len(parts) > 1 or any(re.fullmatch(KANJI + "{3,5}", part.key) for part in parts)
    if _is_all(page, parts, link) and (person or (in_full and not _THING_NEARBY.search(nearby))):
        yield from parts


def read_person(page: Page, start: int, link: Link) -> Iterator[Finding]:
    """After a word such as "manager", which may be followed by a full name, a login or anything else."""
    if link == "bare" and page.role(start) != "user":
        return
    parts = _parts(page, start, link, any_case=page.role(start) == "record")
    if _is_all(page, parts, link) and (len(parts) > 1 or link == "quoted"):
        yield from parts
    elif link in ("quoted", "field"):
        yield from read_login(page, start, link, plain_too=page.role(start) == "record")


def read_introduction(page: Page, start: int, link: Link) -> Iterator[Finding]:
    """After "I am", "Hello" or "Mrs"."""
    if page.role(start) in ("user", "bot") and page.text[start : start + 2].istitle():
        parts = _parts(page, start, link, any_case=False)
        alone = len(parts) == 1 and _may_be_name(parts[0].key) and _END_OF_NAME.match(page.text, parts[0].end)
        if len(parts) > 1 or alone or re.search(r"\b(?:mrs?|sra?)\.? $", page.before(start, 6)):
            yield from parts


def read_login(page: Page, start: int, link: Link, *, plain_too: bool = True) -> Iterator[Finding]:
    if not (match := _LOGIN.match(page.folded, start)) or page.role(start) == "article":
        return
    login = match[1]
    if re.search(r"[0-9_.]", login):
        sure = not re.fullmatch(r"\d{1,3}|e\.g|[\d.-]*[.-][\d.-]*", login)
    else:
        ends = link == "quoted" or _END_OF_NAME.match(page.text, match.end())
        sure = bool(plain_too and link != "bare" and ends) and all(map(_may_be_name, login.split("-")))
    if sure:
        yield Finding(*match.span(1), "USER", login)


def find(page: Page) -> Iterator[Finding]:
    """Japanese names, by the honorific after them."""
    for honorific in _HONORIFIC.finditer(page.folded):
        before = page.before(honorific.start(), 10)
        name = _BEFORE_HONORIFIC.search(before)
        if name and page.role(honorific.start()) != "article":
            yield from _japanese_parts(name, honorific.start() - len(before))


class _Name(NamedTuple):
    key: str
    needs_capital: bool = False
    login: bool = False


def echoes(page: Page, found: list[Finding]) -> Iterator[Finding]:
    hits = [hit for hit in _known(page, found).find(page) if page.folded[hit[0] : hit[1]].count(" ") < 2]
    starts, ends = {start for start, _, _ in hits}, {end for _, end, _ in hits}
    for start, end, name in hits:
        if not page.folded[start].isascii() and not re.match(LETTER, page.folded[start]):
            if end - start > 1 or _HONORIFIC.match(page.folded, end) or end in starts:
                yield Finding(start, end, "NAME", name.key)
            continue
        in_full = end + 1 in starts or start - 1 in ends or (end + 2 in starts and page.folded[end] == ",")
        if name.login or (in_full and page.folded[end : end + 1] in ("_", ".") and end + 1 in starts):
            tail = _LOGIN_TAIL.match(page.folded, end)
            login = page.folded[start : tail.end() if tail else end]
            yield Finding(start, start + len(login), "USER", login)
        elif in_full or _is_name_here(page, start, end, name):
            yield Finding(start, end, "NAME", name.key)


def _known(page: Page, found: list[Finding]) -> Phrases[_Name]:
    phrases: Phrases[_Name] = Phrases()
    given = {page.folded[start:end]: key for start, end, kind, key in found if kind == "NAME"}
    for spelling, key in given.items():
        name = _Name(key, len(key) < 3 or key in WORDLIKE or key in ORDINARY or key in THINGS)
        phrases.add(spelling, name)
        phrases.add(key, name)
        # Nothing marks where the family name ends in 山田太郎.
        for cut in range(2, min(len(key), 4)) if re.match(KANJI, key) else ():
            phrases.add(key[:cut], name)
            phrases.add(key[cut:] if len(key) > cut + 1 else key, name)
    pairs = list(pairwise(given.values()))
    for start, _, kind, key in found:
        if kind in ("USER", "EMAIL") and (role := page.role(start)) != "article" and (kind, role) != ("EMAIL", "bot"):
            parts = [word for word in words_of(key.partition("@")[0]) if len(word) > 1 and word.isalpha()]
            if re.fullmatch(r"(?:[a-z]+[._-]){1,2}[a-z]+[._-]?\d*(?:@.*)?", key) and all(map(_may_be_name, parts)):
                pairs += pairwise(parts)
                for part in parts:
                    phrases.add(part, _Name(part, role != "record" or len(part) < 3 or part in WORDLIKE))
            elif kind == "EMAIL" and role == "record" and all(map(_may_be_name, parts)) and len("".join(parts)) > 3:
                phrases.add(key.partition("@")[0], _Name(key, login=True))
    for first, last in pairs:
        initial = [first[0] + last] if len(last) > 4 and last not in WORDLIKE else []
        for login in (first + last, last + first, *initial):
            if login.isascii() and len(login) > 4 and _may_be_name(login):
                phrases.add(login, _Name(login, login=True))
    return phrases


def _is_name_here(page: Page, start: int, end: int, name: _Name) -> bool:
    acronym = end - start == 3 and page.text[start:end].isupper() and not page.text[max(0, start - 8) : start].isupper()
    if acronym or page.before(start, 1).isdigit():
        return False
    if not name.needs_capital:
        return True
    if not page.text[start:end].istitle():
        return False
    if name.key in MONTHS and (
        re.match(r",? \d", page.after(end, 3)) or re.search(r"\d\w{0,2} (?:of )?$|\b(?:in|de) $", page.before(start, 8))
    ):
        return False
    opens_sentence = _SENTENCE_START.search(page.before(start, 3)) and re.match(r" \w", page.after(end, 2))
    return not (
        (name.key in WORDLIKE or name.key in RARELY_NAMES) and (opens_sentence or page.role(start) == "article")
    )


def _may_be_name(word: str) -> bool:
    inflected = re.fullmatch(r".{4,}(?:(?<!m)ed|ing)", word)
    return word in WORDLIKE or not (inflected or word in ORDINARY or word in THINGS)


def _is_part(typed: str, *, follows: bool) -> bool:
    word = fold(typed)
    if word.startswith("i'") or word.endswith("'t") or word in THINGS:
        return False
    return _may_be_name(word) or (typed.istitle() and (word not in ORDINARY or (follows and word in RARELY_NAMES)))


def _parts(page: Page, position: int, link: Link, *, any_case: bool) -> list[Finding]:
    """The words from here on that can belong to one name."""
    if japanese := _JAPANESE.match(page.folded, position):
        return list(_japanese_parts(japanese, 0))
    parts: list[Finding] = []
    capitals = page.text[position : position + 1].isupper()
    for _ in range(8 if capitals else 4 * any_case):
        if not (match := _PART.match(page.text, position)):
            break
        word = fold(match[0])
        last = link == "quoted" and page.text.startswith('"', match.end())
        if len(word) > 1 and (word not in AROUND_NAMES or (last and not parts)):
            if word in THINGS and match[0][0].isupper() and link != "said":
                return []
            if not _is_part(match[0], follows=last or bool(parts)):
                break
            if capitals and not match[0][0].isupper() and not (link == "quoted" and any_case):
                break
            parts.append(Finding(*match.span(), "NAME", word.replace("'", "")))
        if link == "quoted" and page.text.startswith(", ", match.end()):
            position = match.end() + 2
        elif gap := _BETWEEN_PARTS.match(page.text, match.end()):
            position = gap.end()
        else:
            break
    return parts


def _is_all(page: Page, parts: list[Finding], link: Link) -> bool:
    """The name fills its field."""
    return bool(parts) and (link != "quoted" or bool(re.match(r"""\.?\\?["']| \(| jr""", page.after(parts[-1].end, 3))))


def _japanese_parts(name: re.Match[str], offset: int) -> Iterator[Finding]:
    for group in (1, 2):
        if name[group] and not _NOT_JAPANESE_NAME.fullmatch(name[group]):
            yield Finding(offset + name.start(group), offset + name.end(group), "NAME", name[group])
