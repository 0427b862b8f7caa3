"""Values that a label gives away: beside it ("PIN: 1234"), or in the question that the user answers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from . import addresses, birthdays, credentials, names, numbers
from .page import Finding, Link, Page, Phrases, words_of

Reader = Callable[[Page, int, Link], Iterator[Finding]]

_password = partial(credentials.read, "PASSWORD")
_token = partial(credentials.read, "TOKEN")


def _code(page: Page, start: int, link: Link) -> Iterator[Finding]:
    """After a plain "code", which errors have too."""
    before = page.before(start, 80)
    if re.search(r"[?&]code=$", before):
        yield from _token(page, start, link)
    elif _SENT_CODE.search(before + page.after(start, 40)) and not _OTHER_CODE.search(before):
        yield from (code for code in credentials.read_code(page, start, link) if len(code.key) >= 6)


def _key(page: Page, start: int, link: Link) -> Iterator[Finding]:
    """After a plain "key" or "pass"."""
    if link != "bare" or page.role(start) == "user":
        found = _token(page, start, link) if "key" in page.before(start, 8) else _password(page, start, link)
        yield from (f for f in found if credentials.looks_random(f.key) and not re.fullmatch(r"[A-Z]+-\d+", f.key))


_OWNERS = """my your his her full first last middle given family legal maiden display preferred real customer passenger
    employee caller contact holder cardholder manager recipient"""
_LABELS: dict[Reader, str] = {
    _password: """password, passwords, passwd, pwd, pw, passphrase, pass phrase, wifi key, network key, psk,
        pgpassword, security answer, secret answer, senha, palavra passe, パスワード, パスフレーズ""",
    _token: """token, api key, access key, secret, secret key, private key, account key, license key, licence key,
        product key, recovery key, bearer, authorization basic, session id, jsessionid, sig, signature,
        chave de api, chave de acesso, トークン, apiキー, アクセスキー, 回復キー""",
    _key: "key, pass",
    credentials.read_code: """pin, pin code, passcode, otp, totp, cvv, cvc, security code, verification code,
        one time code, access code, recovery code, backup code, reset code, login code, auth code,
        authentication code, authenticator code, activation code, mfa code, 2fa code, sms code, digit code,
        codigo de verificacao, codigo de seguranca, codigo de acesso, codigo de autenticacao, codigo sms, digitos,
        暗証番号, 認証コード, 確認コード, 認証番号, セキュリティコード, パスコード, pinコード, ワンタイムコード""",
    _code: "code, codigo, コード",
    partial(numbers.read, "PHONE"): """phone, telephone, tel, mobile, cell, cellphone, fax, whatsapp, my number,
        contact number, callback, call me, reach me, text me, telefone, celular, fone, telemovel, meu numero, 電話,
        携帯, 連絡先""",
    partial(numbers.read, "CARD"): "card, cc, visa, mastercard, amex, cartao, カード",
    partial(numbers.read, "BANK"): """account number, account no, acct, bank account, checking account,
        savings account, routing, sort code, bsb, iban, agencia, conta corrente, conta bancaria, numero da conta,
        nib, pix, 口座, 普通""",
    partial(numbers.read, "ID"): """ssn, social security, national id, national insurance, nino, ni number,
        nhs number, sin, tax id, tax file number, tfn, passport, driver's license, driver's licence,
        drivers license, driving licence, aadhaar, cpf, rg, cnh, nif, niss, passaporte, cartao de cidadao,
        マイナンバー, 個人番号, パスポート, 旅券, 免許証""",
    birthdays.read: """dob, d.o.b, date of birth, birth date, birthday, born, nascimento, nasci, nascido, nascida,
        aniversario, 生年月日, 誕生日""",
    addresses.read: "address, live at, lives at, endereco, morada, moro, 住所, 送付先, 配送先, 届け先",
    addresses.read_line: "address 1, address 2, address line 1, address line 2, street, street address, logradouro",
    addresses.read_postcode: "zip, zip code, postcode, postal code, post code, cep, codigo postal, 郵便番号",
    names.read: ", ".join(f"{owner} name" for owner in _OWNERS.split())
    + """, surname, forename, meu nome, seu nome, nome completo, primeiro nome, sobrenome, me chamo, chamo me, 氏名,
        お名前, 私の名前, フリガナ, ふりがな, 姓""",
    names.read_unsure: "name, nome, 名前, 名",
    names.read_person: """user, caller, caller id, customer, passenger, passengers, employee, manager, colleague,
        owner, contact, requester, requested for, requested by, opened by, opened for, assigned to, approver,
        on behalf of, usuario, cliente, solicitante, gestor, gerente, colega, funcionario, 申請者, 担当者""",
    names.read_introduction: """i am, i'm, this is, hi, hello, dear, thanks, thank you, regards, mr, mrs, ms, sou,
        sou o, sou a, aqui e o, aqui e a, ola, oi, obrigado, obrigada, sr, sra""",
    names.read_login: """user id, user name, login id, login name, my login, employee id, employee number, staff id,
        sam account name, nome de usuario, meu usuario, seu usuario, meu login, matricula, ユーザー名, ユーザーid,
        社員番号""",
}
_PHRASES: Phrases[Reader] = Phrases()
for _reader, _labels in _LABELS.items():
    for _label in _labels.split(","):
        _PHRASES.add(_label, _reader)
        _PHRASES.add("".join(words_of(_label)), _reader)

_SENT_CODE = re.compile(
    r"\b(?:my code|your code|sms|text|texted|sent|authenticator|mfa|2fa|recebi|enviad|meu codigo)|届い"
)
_OTHER_CODE = re.compile(r"erro|status|exit|fault|stop|promo|booking|confirmation|reserv|cost|project|product|エラー")
_LAST_HUMP = re.compile(r"""[A-Z](?<=[a-z].)[a-z]{2,12}(?=(?:Number)?\\?["']? ?[:=])""")
_LINK = re.compile(
    r"""(?:[ _-]?(?:number|num\b|no\b\.?|\#|n[º°o]\.?(?=[ ]?\d)|番号|\d(?=\\?")))?(?:[ ]?\([^()\n]{1,24}\))?
    (?:
        (?P<field> (?:\\?["']|\*{1,2})?[ ]?(?:=>|[:=|]|>(?=\S))\*{0,2}
            (?:[ ]?\{[ ]?"(?:display_value|name)":)? | [ ]-(?=[ ]) )
      | (?P<said> (?:[ ](?:for|on|of|to|at|in|from|i|you|we|that|d[aeo]|para|que)(?:[ ][\w'-]{1,20}){1,4}?)??
            (?:[ ](?:(?:has[ ]been|was|is|foi)[ ])?(?:(?:re)?set|changed|updated|alterada|redefinida)[ ](?:to|para)
               |[ ](?:is|was|are|will[ ]be|should[ ]be|é|eh|era|será)(?:[ ](?:now|still|just|agora))?|'s)(?::|\b)
            | [ ]?(?:は|が|を)[、,:]? )
      | [.,]?(?:[ ](?:to|on|at|as|e|em|n[ao]|para)\b)?
    )
    [ ]{0,2}(?(field)\n?)(?:\*\*|〒)?(?P<quote>\[?\\?["'`「])?""",
    re.VERBOSE | re.IGNORECASE,
)
_ASKS = re.compile(
    r"\?|:$|\b(?:enter|type|provide|give|tell|share|confirm|choose|need|send|informe|digite|insira|envie|qual)\b"
    r"|ください|ですか"
)
_ASKS_OUTRIGHT = re.compile(
    r"\b(?:enter|type|provide|give|tell|share|confirm|choose|what is|what's|informe|digite|insira|qual e?)"
    r"(?: (?:in|me|us|your|the|an?|new|old|current|\w+(?= $)|sua|nova))* $"
)
_ENDS_A_PROMPT = re.compile(r":$|を(?:ご?入力|教え)")
_OPENING = re.compile(
    r"(?:(?:sure|ok|okay|yes|yeah|of course|sim|claro|はい)[,.!、]? ?)?"
    r"(?:(?:it's|its|it is|e|here it is|here you go)[:,]? )?[\"'`「]?"
)
_PIECE = re.compile(r"(?:^|(?<=[\s,;:、。は]))[^\s,;:、。]")
_NOTHING_MORE = re.compile(r"(?:です|と申します)?\W*(?:thanks|thank you|obrigad[oa])?\W*")
_LONGEST_ANSWER = 200


def find(page: Page) -> Iterator[Finding]:
    asked: defaultdict[int, dict[Reader, Link]] = defaultdict(dict)
    for start, end, reader in _labels_on(page):
        if link := _LINK.match(page.text, end):
            found = list(reader(page, link.end(), _kind_of(link)))
            yield from found
            if not found and page.role(start) == "bot" and _is_asked_for(page, start, reader):
                # "Did the new password work?" is answered with a word that is no password.
                outright = _ASKS_OUTRIGHT.search(page.before(start, 50)) or _ENDS_A_PROMPT.match(page.after(end, 6))
                asked[page.index(start)][reader] = "said" if outright or reader is not _password else "bare"
    turns = [index for index, role in enumerate(page.roles) if role in ("user", "bot")]
    questions: dict[Reader, Link] = {}
    for index in turns:
        if page.roles[index] == "user":
            yield from _answers(page, index, questions)
            questions = {}
        else:
            questions |= asked[index]


def _labels_on(page: Page) -> Iterator[tuple[int, int, Reader]]:
    done = 0
    for start, end, reader in _PHRASES.find(page):
        # "Computer name" and "file_name" are not labels of a person.
        if end > done and not (reader is names.read_unsure and re.search(r"\w[ _-]?$", page.before(start, 2))):
            done = end
            yield start, end, reader
    for hump in _LAST_HUMP.finditer(page.text):
        if (last := _PHRASES.get(hump[0].lower())) and last is not names.read_unsure:
            yield hump.start(), hump.end(), last


def _is_asked_for(page: Page, start: int, reader: Reader) -> bool:
    sentence = re.split(r"[.!?] |[。!?]", page.before(start, 160))[-1] + re.split(r"\. |。", page.after(start, 100))[0]
    if reader is _code and (_OTHER_CODE.search(sentence) or not _SENT_CODE.search(page.before(start, 160) + sentence)):
        return False
    return bool(_ASKS.search(sentence))


def _kind_of(link: re.Match[str]) -> Link:
    if link["field"]:
        return "quoted" if link["quote"] else "field"
    return "said" if link["said"] else "bare"


def _answers(page: Page, index: int, questions: dict[Reader, Link]) -> Iterator[Finding]:
    """What a short reply holds of the things that the bot asked for."""
    start, end = page.starts[index], page.ends[index]
    if not questions or end - start > _LONGEST_ANSWER or not (opening := _OPENING.match(page.folded, start, end)):
        return
    first = opening.end()
    others = [first + piece.start() for piece in _PIECE.finditer(page.folded[first:end])][1:]
    for reader, link in questions.items():
        if reader in (names.read, names.read_login):
            # Any word could be a name, so it must be all that the reply says, or the first item of a list.
            found = list(reader(page, first, link))
            rest = page.folded[found[-1].end : end] if found else ""
            if _NOTHING_MORE.fullmatch(rest) or (rest[0] in ",\n" and (len(found) > 1 or not found[0].key.isalpha())):
                yield from found
        elif reader not in (names.read_unsure, names.read_person, names.read_introduction, _key):
            reader = credentials.read_code if reader is _code else reader
            yield from reader(page, first, link)
            for position in others:
                if not numbers.is_reference(page, position):
                    yield from reader(page, position, "bare")
