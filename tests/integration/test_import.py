from sqlalchemy import text

from chatgrade.sources.files import import_records


def test_importing_again_changes_nothing(engine):
    chat = {
        "id": 7,
        "messages": [
            {"role": "user", "content": 'a"\0\n\\.\n\ud800'},
            {"role": "assistant", "articles": [{"id": "k"}]},
        ],
    }
    assert import_records(engine, [chat, chat]).new == 1
    assert import_records(engine, [chat]).unchanged == 1
    assert import_records(engine, [chat | {"scope": "hr"}]).changed == 1
    with engine.connect() as db:
        assert db.scalars(text("SELECT payload FROM sys_cs_message ORDER BY 1")).all() == ["", 'a"\n\\.\n\ufffd']
