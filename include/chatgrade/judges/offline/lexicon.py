"""What the offline judge knows of English, Portuguese and Japanese. Everything here matches folded text."""

import re


def cue(latin: str, japanese: str) -> re.Pattern[str]:
    """Latin phrases match as whole words. Japanese has no spaces, so its phrases match anywhere."""
    return re.compile(rf"\b(?:{latin})\b|{japanese}")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = words("""
    a about above after again all also am an and another any anything are as at be because been before being both but by
    can cannot could did do does doing done dont each either else even ever every for from get gets got had has have having
    he her here hers him his how however i id if im in into is it its ive just let like may me might mine more most much
    must my no nor not now of off on once only onto or other our ours out over own per really same shall she should so some
    something still such than that thats the their them then there these they this those though through thus to too
    under until up upon us very via was we well were what whats when where whether which while who whom whose why will with
    within without would yet you your yours want need
    ok okay yes yeah yep oh uh um hi hello hey please thanks thank sure sorry bye goodbye
    o os um uma uns umas de da do das dos em na nas nos ao aos para pra por pelo pela com sem e ou mas que se como qual
    quais quando onde quem eu voce ele ela eles elas meu minha meus minhas seu sua seus suas este esta estes estas esse
    essa isso isto aqui ja ainda mais muito tambem nao sim foi ser sao estou estao tem ter tenho ha vou vai pode posso
    quero preciso ola oi favor obrigado obrigada tchau lhe ate entao agora depois
    私 何 方 事 願 下 致 頂 教 様
""")

NUMBER_WORDS = {
    word: str(number)
    for names in (
        "two three four five six seven eight nine ten eleven twelve",
        "dois tres quatro cinco seis sete oito nove dez onze doze",
    )
    for number, word in enumerate(names.split(), 2)
}

NEGATION = cue(r"not|no|never|cannot|unable|\w+n't|nao|nunca|nenhuma?", "ません|ない|不可|不要")
OPPOSITES = [
    (cue("available|disponivel", "利用可能"), cue("unavailable|indisponivel", "利用不可")),
    (cue("enabled|active|ativ(?:ad)?[oa]", "有効"), cue("disabled|inactive|desativad[oa]|inativ[oa]", "無効")),
    (cue("approved|aprovad[oa]", "承認"), cue("rejected|denied|declined|re(?:cus|jeit)ad[oa]|negad[oa]", "却下|拒否")),
    (cue("unlocked|desbloquead[oa]", "解除"), cue("locked|bloquead[oa]", "ロック中")),
    (cue("open|abert[oa]", "営業中"), cue("closed|fechad[oa]", "休業")),
    (cue("required|mandatory|obrigatori[oa]", "必須"), cue("optional|opcional", "任意")),
    (cue("online", "オンライン"), cue("offline", "オフライン")),
]

# What users say.
CORRECTS = cue(
    r"^no+\W+(?:i (?:said|mean|meant|asked|want|need)|not|it'?s|it is|that'?s not|the|my)|i meant|not what i|i did ?n[o']?t (?:ask|say|mean)"
    r"|(?:that'?s|that is|this is|you got it) (?:wrong|incorrect|not (?:it|right|correct|my))|you misunderstood|i'?m (?:asking|talking) about"
    r"|you(?:'re| are)? (?:do ?n[o']?t understand|not (?:listening|understanding))|nothing to do with|^wrong|i asked (?:about|for|how)"
    r"|nao (?:e|foi|era) (?:isso|iss?o que|o que)|quis dizer|nao (?:pedi|perguntei)|nao entendeu|(?:esta|ta) errad[oa]|^nao, (?:eu|e|o|a)|entendeu errado",
    "違います|違う|ちがいます|そうではな|そうじゃな|(?:では|じゃ)なくて|聞いていません|聞いているのは|間違って(?:い|ま)",
)
REMINDS = cue(
    r"(?:already|just) (?:told|said|gave|given|sent|mentioned|answered|provided)|(?:as|like) i (?:said|mentioned|told|wrote)|i told you"
    r"|i said (?:that|earlier|before)|ja (?:te |lhe )?(?:disse|falei|informei|passei|respondi|enviei)|como (?:eu )?(?:disse|falei)|acabei de (?:dizer|falar|informar)",
    "(?:先ほど|さっき|先程|すでに|既に|もう|最初に).{0,8}(?:言|伝え|答え|書き)",
)
TRIED = cue(r"already|tried|i(?:'ve| have) \w+ed|ja|tentei", "すでに|既に|もう|試し|済み|しましたが|しても")
FRUSTRATED = cue(
    r"useless|not help(?:ing|ful)|going (?:a?round )?in circles|(?:i )?give up|forget it|waste of time|you keep|ridiculous|stuck in a loop"
    r"|inutil|desisto|nao (?:esta ajudando|ajudou)|deixa pra la|perda de tempo",
    "役に立たな|もういい|同じことばかり|あきらめ|諦め|話にならな",
)
WITHHOLDS = cue(
    r"do ?n[o']?t (?:know|have|remember)|not sure|can'?t (?:find|remember)|no idea|hold on|one (?:sec|second|moment)|nao (?:sei|lembro|tenho)|um momento",
    "わかりません|分かりません|わからない|覚えていません|ちょっと待",
)
ASKS_TO_REPEAT = cue(
    r"repeat|(?:say|send|show) (?:\w+ ){1,3}again|repet(?:e|ir)|repita", "もう一度(?:教え|言っ|お願い)"
)
CHANGES = cue(
    r"actually|instead|make (?:it|that)|change (?:it|that) to|na verdade|em vez|melhor",
    "やはり|やっぱり|ではなく|に変更",
)
PLEASANTRY = cue(
    r"hi+|hello+|hey+|hiya|yo|there|good (?:morning|afternoon|evening|day|night)|how are you|thanks?|thank you|cheers|(?:good ?)?bye"
    r"|ok(?:ay)?|great|perfect|cool|lol|never ?mind|nothing|bot|test(?:s|ing|e|ando)?|ping|ignore|oi+|ola|bom dia|boa (?:tarde|noite)"
    r"|tudo bem|obrigad[oa]|valeu|tchau|nada",
    "こんにち[はわ]|こんばんは|おはよう(?:ございます)?|ありがとう(?:ございま(?:す|した))?|どうも|さようなら|もしもし|はじめまして"
    "|お疲れ(?:様|さま)|テスト|てすと|よろしく(?:お願いします)?|です|はい",
)

# What bots say.
ASKS = cue(
    r"(?:please|kindly) (?:provide|enter|tell|give|share|type|specify|send me|state)|i(?:'ll| will)? need (?:your|the|to know)"
    r"|(?:informe|me (?:diga|envie|passe))|preciso d[oa] s(?:eu|ua)",
    "(?:教えて|お知らせ|を入力して)(?:ください|下さい|いただ)|(?:です|ます|でしょう|ません)か",
)
CONFIRMS = cue(
    r"confirm\w*|(?:is that|is this) (?:right|correct)|right(?=\?)|correct(?=\?)|certo(?=\?)|corret[oa](?=\?)",
    "よろしい|でしょうね|ですね",
)
OFFERS_MORE = cue(r"(?:anything|something) else|any other|algo mais|mais alguma", "他に|ほかに")
NOT_UNDERSTOOD = cue(
    r"(?:did ?n[o']?t|do ?n[o']?t|could ?n[o']?t|can'?t|cannot|unable to) (?:quite )?(?:understand|catch|get that|follow)|rephrase"
    r"|not sure (?:what you|i understand)|trouble understanding|nao (?:entendi|compreendi|consegui entender)|reformul\w+",
    "理解できません|(?:わ|分)かりませんでした|言い換え|別の(?:言い方|表現|言葉)|聞き取れ",
)
FAILS = cue(
    r"something went wrong|an? (?:\w+ )?error (?:has )?occurred|try again later|(?:can'?t|cannot|unable to) (?:help|assist|continue|process|do that)"
    r"|nothing (?:more |else )?i can do|no (?:results|answers?|articles?) (?:were |was )?found|could ?n[o']?t find any\w*|session (?:has )?(?:expired|timed out|ended)"
    r"|ocorreu um erro|algo deu errado|novamente mais tarde|nao (?:posso|consigo) (?:te )?ajudar|nenhum resultado",
    "エラーが発生しました|(?:対応|お手伝い|お答え|処理)できません|後で(?:もう一度)?お試し|見つかりませんでした",
)
WAY_FORWARD = cue(
    r"contact|call|transfer\w*|connect\w*|ticket|instead|but|however|you can|would you like|ligue|contat\w+|chamado|mas|voce pode",
    "連絡|問い合わせ|おつなぎ|チケット|代わりに|電話",
)
OPENS = cue(
    r"(?:how (?:can|may)|what can) i (?:help|assist|do for)|start(?:ing)? (?:over|again)|main menu|from the beginning"
    r"|(?:como|em que) posso (?:te |lhe )?ajudar|recomecar|menu principal|do inicio",
    "ご用件|どのような(?:こと|ご)|最初から|メインメニュー",
)
OWNS_UP = cue(
    r"correction|my mistake|i was wrong|apolog\w+|sorry|now|no longer|updated?|agora|desculpe|correcao",
    "訂正|失礼|現在は|更新",
)
COURTESY = cue(
    r"thanks?|apolog\w+|sorry|appreciate|(?:happy|glad|delighted|pleased|here) to|my pleasure|(?:great|good|excellent) question|feel free|hesitate"
    r"|rest assured|i (?:\w+ )?understand (?:how|your|that this)|frustrat\w+|inconvenien\w+|patience|hope (?:this|that|you)|valued?|important to us"
    r"|(?:great|nice|wonderful|good|lovely) day|welcome|do my (?:very )?best|priority"
    r"|obrigad[oa]|agradec\w+|desculp\w+|lament\w+|sinto muito|prazer|a disposicao|transtorno|paciencia|espero (?:que|ter)|otima pergunta|importante para nos",
    "ありがとう|申し訳|恐れ入り|恐縮|ご不便|ご迷惑|お気軽に|お詫び|感謝|幸いです|よろしくお願い|お役に立",
)
FILLER = cue(
    r"(?:it is|it's) (?:\w+ )?(?:important|worth) (?:to )?(?:not|mention|remember)\w*|as (?:you may know|i (?:said|mentioned)|mentioned|an ai)"
    r"|in other words|to (?:reiterate|repeat|put it another way)|needless to say|basically|generally speaking|by the way|did you know|fun fact|once again"
    r"|vale (?:a pena )?(?:lembrar|ressaltar)|em outras palavras|ou seja|como (?:ja )?(?:disse|mencionei)|a proposito|repetindo",
    "つまり|言い換えると|繰り返しになり|ちなみに|ご存じ|ご存知",
)
# Talk about the chat itself, and admissions of not knowing, claim nothing that a source could show.
CLAIMS_NOTHING = cue(
    r"let (?:me|us|'s)|i(?:'ll| will)|i (?:can|could) (?:help|assist)|one moment|hold on|(?:here (?:is|are)|here's) (?:the|your|a|some|how)(?= .*:$)"
    r"|if you (?:need|have any)|(?:do ?n[o']?t|does ?n[o']?t) (?:know|have (?:\w+ ){0,3}information|(?:mention|specify|say))|no (?:\w+ )?information"
    r"|vou|um momento|posso ajudar|nao (?:sei|tenho informac\w+)",
    "お待ち|確認します|承知|かしこまり|情報が(?:ありません|見つか)",
)

TEMPLATE = re.compile(
    r"\{\{.{0,60}?\}\}|\$?\{[a-z_.0-9]{1,40}\}|%[sd]\b|\[object object\]|\bundefined\b|\b(?:null|nan)\b(?! value| pointer)|\[(?:insert|todo)\b"
    r"|</(?:p|div|span|b|li|a)>|<br ?/?>|&(?:nbsp|amp|lt|gt|quot);|\ufffd|lorem ipsum"
)
DANGLING = re.compile(
    r"(?:\b(?:the|an?|and|or|your|then|because|of|uma?|seu|sua|d[aeo]|para|e|que)|[,、をがにの]|して)$"
)
FIRST = cue(
    r"^(?:first(?:ly)?|to (?:start|begin)|primeiro|primeiramente)|^(?:but )?before (?:that|all)|^antes disso",
    "^(?:まず|最初に|その前に)",
)
LATER = cue(
    r"^(?:finally|lastly|then|next|after that|por (?:fim|ultimo)|finalmente|depois|em seguida)",
    "^(?:最後に|次に|その後)",
)

# Values of which one excludes the others: a user with a Mac has no use for Windows steps.
CHOICES = {
    "day": [
        cue(f"{english}|{portuguese}", f"{japanese}曜")
        for english, portuguese, japanese in zip(
            ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
            ("segunda(?!\\s+v)", "terca", "quarta", "quinta", "sexta", "sabado", "domingo"),
            "月火水木金土日",
            strict=True,
        )
    ],
    "system": [
        cue("windows", "windows|ウィンドウズ"),
        cue("mac(?:os|book)?", "(?<![a-z])mac(?![a-z])|macbook|macos|マック"),
        cue("linux|ubuntu", "linux"),
    ],
    "phone": [cue("iphone|ios|ipad", "iphone"), cue("android", "android|アンドロイド")],
    "browser": [cue(name, f"(?<![a-z]){name}(?![a-z])") for name in ("chrome", "firefox", "safari", "edge")],
}

# A question of the first form has been answered by any earlier message of the second.
ANSWERED_BY = [
    (cue("e-?mail(?: address)?(?=\\W*$)|e-?mail address", "メールアドレス"), re.compile(r"<email_\d+>|\w@\w")),
    (
        cue("(?:phone|mobile|contact) number|telefone|numero de (?:celular|contato)", "電話番号"),
        re.compile(r"<phone_\d+>"),
    ),
    (
        cue("operating system|os(?= (?:are|do|is))|sistema operacional", "(?<![a-z])os[はを]"),
        re.compile("|".join(c.pattern for c in CHOICES["system"] + CHOICES["phone"])),
    ),
    (cue("browser|navegador", "ブラウザ"), re.compile("|".join(c.pattern for c in CHOICES["browser"]))),
    (
        cue("(?:which|what) (?:day|date)|qual (?:o )?dia|que dia", "何曜|いつ(?:が|に)"),
        re.compile("|".join(c.pattern for c in CHOICES["day"])),
    ),
    (cue("your (?:full )?name|seu nome", "お名前"), cue("my name(?: is|'s)|meu nome e|me chamo", "と申します")),
    (
        cue(
            "(?:which|what) (?:kind of |type of )?device|qual (?:e )?(?:o )?(?:dispositivo|aparelho)",
            "どの(?:端末|デバイス)",
        ),
        cue("laptop|desktop|iphone|ipad|android|macbook|tablet|notebook", "ノートpc|ノートパソコン|スマホ"),
    ),
]
