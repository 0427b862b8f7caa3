"""Random conversations and queries, and a plain evaluator that says what each query should select.

A query is generated as text together with its meaning, so the evaluator shares no code with the parser.
"""

import operator
from datetime import UTC, datetime, timedelta
from random import Random

from hypothesis import strategies as st

NOW = datetime(2026, 12, 16, 10, 30, 15, tzinfo=UTC)
MIDNIGHT = NOW.replace(hour=0, minute=0, second=0)
SECOND, DAY = timedelta(seconds=1), timedelta(days=1)
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

WORDS = [
    "VPN",
    "vpn down",
    "100%",
    "1000",
    "a_b",
    "aXb",
    "O'Neil",
    '"q"',
    "a\\b",
    "x^y",
    "ÉCRAN",
    "écran",
    "印刷",
    ":a",
]
VERSIONS = ["4", "4.0", "4.1", "4.2", "4.9", "4.10", "4.10.1", "10.0"]
NUMBERS = ["-3", "0", "9", "10", "100"]
STATES = ["completed", "Complete", "COMPLETED", "open", "faulted"]
CHANNELS = ["mweb", "Web Client", "web", "Slack", "Bot to Bot", "bot_to_bot"]
SCOPES = {"a" * 32: "sn_hr_core", "global": "global", "b" * 32: "b" * 32}
DATES = {  # how a date is written: its first second and its last
    "2026-12-15": (MIDNIGHT - DAY, MIDNIGHT - SECOND),
    "2026-12-16 10:30:15": (NOW, NOW),
    "2026-12-16T09:00:00+09:00": (MIDNIGHT, MIDNIGHT),
    "javascript:gs.daysAgo(1)": (NOW - DAY,) * 2,
    "javascript:gs.daysAgoStart(7)": (MIDNIGHT - 7 * DAY,) * 2,
    "javascript:gs.endOfYesterday()": (MIDNIGHT - SECOND,) * 2,
    "javascript:gs.dateGenerate('2026-12-15','00:00:00')": (MIDNIGHT - DAY,) * 2,
}


def rows(count=300):
    random = Random(1)
    edges = sorted({edge for span in DATES.values() for edge in span})

    def some(values):
        return random.choice([*values, None, ""])

    return [
        {
            "id": f"c{number}",
            "state": some(STATES),
            "channel": some(CHANNELS),
            "title": some(WORDS),
            "completed_at": None if number % 9 == 0 else random.choice(edges) + random.choice([-1, 0, 0.5, 1]) * SECOND,
            "attributes.note": some(WORDS),
            "attributes.release": some([*VERSIONS, "beta"]),
            "attributes.turns": some([*NUMBERS, "9.5", "many"]),
            "applications": random.sample(list(SCOPES), random.randrange(3)),
        }
        for number in range(count)
    ]


def _clause(field, sign, value, test, negated=False):
    def meaning(row):
        held = [SCOPES[name] for name in row["applications"]] if field == "scope" else [row[field]]
        return negated != any(test(item) for item in held if item not in (None, ""))

    return f"{field}{sign}{value.replace('^', '^^')}", meaning


def _canonical(field, text):
    text = text.lower()
    if field in ("state", "channel"):
        text = text.replace(" ", "").replace("_", "")
        return {"complete": "completed", "mweb": "web", "webclient": "web"}.get(text, text)
    return text


@st.composite
def _text_clauses(draw):
    pools = {"title": WORDS, "attributes.note": WORDS, "state": STATES, "channel": CHANNELS}
    pools |= {"id": ["c1", "c2", "c17", "c"], "scope": list(SCOPES.values())}
    field = draw(st.sampled_from(list(pools)))
    words = st.builds(lambda word, up: word.upper() if up else word, st.sampled_from(pools[field]), st.booleans())
    sign = draw(st.sampled_from(["=", "!=", "IN", "NOT IN", "LIKE", "NOT LIKE", "NOTLIKE", "STARTSWITH", "ENDSWITH"]))
    negated = sign.startswith(("!", "NOT"))
    if sign.endswith(("=", "IN")):
        values = draw(st.lists(words, min_size=1, max_size=3 if sign.endswith("IN") else 1))
        wanted = {_canonical(field, value) for value in values}
        return _clause(field, sign, ",".join(values), lambda held: _canonical(field, held) in wanted, negated)
    part = draw(words | st.sampled_from(["%", "_", "\\", "'", "^", "a", "0", "N"]))
    test = {"STARTSWITH": str.startswith, "ENDSWITH": str.endswith}.get(sign, operator.contains)
    return _clause(field, sign, part, lambda held: test(held.lower(), part.lower()), negated)


def _version(text):
    return [*map(int, text.split(".")), 0, 0][:3]


@st.composite
def _ordering_clauses(draw):
    field, bounds, key, unordered = draw(
        st.sampled_from(
            [
                ("attributes.release", VERSIONS, _version, "beta"),
                ("attributes.turns", NUMBERS, float, "many"),
                ("title", WORDS, str.lower, None),
            ]
        )
    )
    low, high = draw(st.sampled_from(bounds)), draw(st.sampled_from(bounds))
    sign = draw(st.sampled_from([*ORDERINGS, "BETWEEN"]))
    if sign == "BETWEEN":
        return _clause(field, sign, f"{low}@{high}", lambda x: x != unordered and key(low) <= key(x) <= key(high))
    return _clause(field, sign, low, lambda x: x != unordered and ORDERINGS[sign](key(x), key(low)))


@st.composite
def _date_clauses(draw):
    one, other = sorted(draw(st.lists(st.sampled_from(list(DATES)), min_size=2, max_size=2)), key=DATES.get)
    sign = draw(st.sampled_from([*ORDERINGS, "=", "!=", "BETWEEN", "ON", "NOTON", "RELATIVEGT", "RELATIVELE"]))
    (first, last), value = DATES[one], one
    if sign.startswith("RELATIVE"):
        first = last = NOW - DAY
        value = draw(st.sampled_from(["@dayofweek@ago@1", "@hour@ago@24"]))
    elif sign in ("BETWEEN", "ON", "NOTON"):
        last, value = DATES[other][1], f"{'' if sign == 'BETWEEN' else 'Some days@'}{one}@{other}"

    def test(held):
        held = held.replace(microsecond=0)
        sides = {"<": held < first, "<=": held <= last, ">": held > last, ">=": held >= first}
        return sides.get({"RELATIVEGT": ">", "RELATIVELE": "<="}.get(sign, sign), first <= held <= last)

    return _clause("completed_at", sign, value, test, sign in ("!=", "NOTON"))


@st.composite
def _valueless_clauses(draw):
    field = draw(st.sampled_from(["state", "title", "completed_at", "attributes.note", "scope"]))
    sign = draw(st.sampled_from(["ISEMPTY", "ISNOTEMPTY", "=NULL", "!=NULL", "ANYTHING", "EMPTYSTRING"]))
    if sign in ("ANYTHING", "EMPTYSTRING"):
        return field + sign, lambda row: sign == "ANYTHING" or row.get(field) == ""
    return _clause(field, sign, "", lambda _: True, sign in ("ISEMPTY", "=NULL"))


def _joined(parts, separator, combine):
    return st.lists(parts, min_size=1, max_size=3).map(
        lambda drawn: (separator.join(text for text, _ in drawn), lambda row: combine(test(row) for _, test in drawn))
    )


clauses = st.one_of(_text_clauses(), _ordering_clauses(), _date_clauses(), _valueless_clauses())
queries = st.builds(
    lambda query, ending: (query[0] + ending, query[1]),
    clauses | _joined(_joined(_joined(clauses, "^OR", any), "^", all), "^NQ", any),
    st.sampled_from(["", "^EQ", "^ORDERBYDESCsys_created_on", "^EQ^ORDERBYid", " \n"]),
)

_PIECES = [
    *[
        "^",
        "^^",
        "^OR",
        "^NQ",
        "^EQ",
        "ORDERBY",
        "=",
        "!=",
        "<",
        ">=",
        "LIKE",
        "IN",
        "ON",
        "NOTON",
        "BETWEEN",
        "ISEMPTY",
        "RELATIVEGT",
        "SAMEAS",
        "NULL",
        "@",
        ",",
        "(",
        ")",
        "'",
        "%",
        "\\",
    ],
    *[
        "state",
        "id",
        "scope",
        "user",
        "completed_at",
        "attributes.",
        "attributes.release",
        "interaction.",
        "4.10",
        "v1",
        "+1e999",
        "9999999999",
    ],
    *[
        "javascript:gs.",
        "daysAgo(",
        "yearsAgoEnd(",
        "dateGenerate(",
        "endOfLast",
        "0001-01-01",
        "9999-12-31",
        "@year@ago@",
        "²",
    ],
    *("https://x.example/a?", "sysparm_query=", "%5E", "%00", "%3D", " ", "\n", "\x00", "\ud800", "NOT "),
]
_junk = st.lists(st.sampled_from(_PIECES) | st.text(max_size=3), max_size=8).map("".join)
damaged_queries = _junk | st.builds(
    lambda query, at, cut, junk: query[0][:at] + junk + query[0][at + cut :],
    clauses | queries,
    st.integers(0, 60),
    st.integers(0, 30),
    _junk,
)
