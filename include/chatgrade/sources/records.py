"""One conversation in the JSON Lines format. Every reader of whole conversations ends here."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from chatgrade.core.conversation import Article, CatalogItem, Conversation, Message, Role, ToolResult
from chatgrade.core.errors import InputError

ROLES: dict[str, Role] = {"user": "user", "assistant": "bot", "live_agent": "live_agent"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Postgres holds neither NUL nor half of a surrogate pair."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _text(value: object) -> object:
    if isinstance(value, str):
        return storable(value)
    return str(value) if type(value) in (int, float) else value


def _role(value: object) -> Role:
    if not isinstance(value, str) or value not in ROLES:
        raise ValueError("must be user, assistant or live_agent")
    return ROLES[value]


def _attributes(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in value.items() if v is not None}


Text = Annotated[str, BeforeValidator(_text)]
Id = Annotated[str, Field(min_length=1, max_length=500), BeforeValidator(_text)]
Time = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]


class _Part(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: object) -> object:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class CitedArticle(_Part):
    id: Text
    title: Text = ""
    body: Text = ""
    snippet: Text = ""
    scope: Text = "global"
    readable: bool = True
    attachment: bool = False


class CitedItem(_Part):
    id: Text
    name: Text = ""
    short_description: Text = ""
    description: Text = ""


class ToolOutput(_Part):
    name: Text = ""
    content: Text = ""


class Entry(_Part):
    role: Annotated[Role, BeforeValidator(_role)]
    content: Text = ""
    articles: tuple[CitedArticle, ...] = ()
    catalog_items: tuple[CitedItem, ...] = ()
    tool_results: tuple[ToolOutput, ...] = ()
    handoff: bool = False
    secure: bool = False
    sent_at: Time | None = None


class Record(_Part):
    id: Id
    messages: list[Entry]
    state: Text = "completed"
    completed_at: Time | None = None
    channel: Text = "web"
    scope: Id = "global"
    user: Text | None = None
    attributes: Annotated[dict[Text, Text], BeforeValidator(_attributes)] = {}

    def message_id(self, position: int) -> str:
        return f"{self.id}:{position}"


def validate(data: object) -> Record:
    try:
        return Record.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None


def to_conversation(record: dict[str, Any]) -> Conversation:
    """The conversation as it would be read back from the database."""
    valid = validate(record)
    messages = tuple(
        Message(
            valid.message_id(position),
            entry.role,
            entry.content,
            tuple(Article(**dict(article)) for article in entry.articles),
            tuple(CatalogItem(**dict(item)) for item in entry.catalog_items),
            tuple(ToolResult(**dict(result)) for result in entry.tool_results),
            entry.handoff,
            entry.secure,
            entry.sent_at,
        )
        for position, entry in enumerate(valid.messages, 1)
    )
    return Conversation(valid.id, messages, (valid.scope,), valid.user, valid.attributes)
