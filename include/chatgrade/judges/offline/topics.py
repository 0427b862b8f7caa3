"""The offline classifier: a fixed list of topics, each known by its words."""

import re

from chatgrade.core.folding import fold
from chatgrade.core.transcript import Transcript
from chatgrade.core.verdicts import Category, Classification
from chatgrade.judges.offline.lexicon import PLEASANTRY
from chatgrade.judges.offline.reading import terms


def _words(latin: str, japanese: str) -> re.Pattern[str]:
    # Japanese sets "VPN" against its own letters with no space, so `\b` would miss it.
    return re.compile(rf"(?<![a-z])(?:{latin})s?(?![a-z])|{japanese}")


# Narrow topics come first, and win a tie: "VPN password" is about the VPN.
TOPICS: dict[str, tuple[Category, re.Pattern[str]]] = {
    "VPN": ("IT", _words("vpn|anyconnect|globalprotect|remote access|acesso remoto", "リモート(?:接続|アクセス)")),
    "MFA": ("IT", _words("mfa|2fa|(?:two|multi).factor|authenticator|autenticador|dois fatores", "[二多2](?:段階|要素)認証|認証アプリ")),
    "Password": ("IT", _words("password|passcode|locked out|account (?:is )?locked|senha|conta (?:esta )?bloqueada", "パスワード|アカウント.?ロック")),
    "Security": ("IT", _words("phishing|malware|(?:anti)?virus|ransomware|suspicious|hacked|stolen|suspeito|golpe|roubado", "フィッシング|ウイルス|不審|盗難")),
    "Printing": ("IT", _words("print(?:er|ing)?|toner|scanner|impressora|imprim[a-z]+|impressao", "プリンタ|印刷|複合機")),
    "Email": ("IT", _words("outlook|mailbox|inbox|e-?mail(?! address| is <)|calendar|caixa de entrada", "メール(?!アドレス)|受信トレイ")),
    "Meetings": ("IT", _words("microsoft teams|teams|zoom|webex|video call|webcam|microphone|microfone|videochamada", "(?:web|ビデオ)会議|マイク(?!ロ)")),
    "Network": ("IT", _words("wi-?fi|wireless|network|internet|ethernet|dns|rede", "ネットワーク|無線|インターネット")),
    "Files and storage": ("IT", _words("onedrive|sharepoint|shared (?:drive|folder)|backup|disk space|deleted file|pasta compartilhada|arquivo", "共有(?:フォルダ|ドライブ)|バックアップ|ファイル")),
    "Software": ("IT", _words("software|install(?:ed|ing|ation)?|licen[cs]e|excel|adobe|instal(?:ar|acao)|licenca|aplicativo", "インストール|ライセンス|ソフト")),
    "Access": ("IT", _words("access (?:to|request)|permission|log ?in|sign.?in|sso|acesso|permissao", "アクセス|権限|ログイン|サインイン")),
    "Mobile phone": ("IT", _words("iphone|android|smartphone|(?:work|company) (?:phone|mobile)|sim card|celular", "スマホ|スマートフォン|携帯")),
    "Hardware": ("IT", _words("laptop|computer|pc|macbook|monitor|keyboard|mouse|headset|dock(?:ing)?|battery|charger|notebook|computador|teclado|bateria", "パソコン|モニター|キーボード|マウス|バッテリー")),
    "Ticket status": ("IT", _words(r"(?:inc|ritm|req)\d{4,}|ticket status|status of my (?:ticket|request)|meu chamado", "チケットの(?:状況|状態)")),
    "Pay": ("HR", _words("payroll|pay ?slip|paycheck|salary|salario|holerite|folha de pagamento", "給与|給料")),
    "Leave": ("HR", _words("(?:annual|sick|parental|maternity) leave|vacation day|time off|pto|ferias|licenca.[mp]aternidade", "休暇|有給|育休")),
    "Benefits": ("HR", _words("(?:my|employee) benefit|pension|401k|health plan|beneficio|plano de saude", "福利厚生|年金")),
    "Travel": ("Other", _words("flight|airline|baggage|hotel|trip|voo|passagem|viagem", "フライト|航空券|出張|ホテル")),
    "Dining": ("Other", _words("restaurant|food|canteen|cafeteria|restaurante|refeitorio", "レストラン|食堂")),
    "Billing": ("Other", _words("invoice|refund|billing|expense|payment|fatura|reembolso|pagamento", "請求|返金|経費")),
    "Orders": ("Other", _words("my order|delivery|shipment|parcel|meu pedido|entrega", "注文|配送")),
    "Facilities": ("Other", _words("parking|badge|meeting room|air conditioning|estacionamento|cracha", "駐車|会議室|空調")),
}  # fmt: skip

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_MASHED = re.compile(r"^[^aeiouy]{4,}$|[^aeiouy]{6}|(.)\1\1|^(..)\2")


def topics_in(folded: str) -> list[str]:
    return [topic for topic, (_, pattern) in TOPICS.items() if pattern.search(folded)]


def classify(transcript: Transcript) -> Classification:
    """The topic is that of the first user message that has one, or else of the first source that was shown."""
    said = [fold(turn.text) for turn in transcript.turns if turn.speaker == "user"]
    requests = any(topics_in(text) or _has_substance(text) for text in said)
    if not requests:
        return Classification(evaluate=False, topic="No request", category="Other")
    titles = [fold(source.title) for source in transcript.sources]
    topic = next((topic for text in said + titles for topic in topics_in(text)), None)
    return Classification(evaluate=True, topic=topic or "General", category=TOPICS[topic][0] if topic else "Other")


def _has_substance(folded: str) -> bool:
    rest = PLEASANTRY.sub(" ", folded)
    if len(set(re.findall("[ぁ-ん]", rest))) > 5:
        return True
    return any(not _is_gibberish(word) for word in re.findall(r"[^\W\d_]+", rest) if terms(word))


def _is_gibberish(word: str) -> bool:
    if not word.isascii():
        return len(word) > 2 and len(set(word)) == 1
    along_a_row = any(word[:4] in row for row in _KEY_ROWS) and len(word) > 2
    return along_a_row or _MASHED.search(word) is not None
