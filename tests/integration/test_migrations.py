import pkgutil
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from chatgrade.core.errors import SetupError
from chatgrade.store import tables
from chatgrade.store.database import VERSION_TABLE, connect, require_schema
from chatgrade.store.migrations import upgrade
from chatgrade.store.tables.base import metadata


def test_migrations_give_the_declared_schema(engine):
    for module in pkgutil.iter_modules(tables.__path__):
        import_module(f"{tables.__name__}.{module.name}")
    with engine.connect() as db:
        options = {"version_table": VERSION_TABLE, "compare_server_default": True}
        assert compare_metadata(MigrationContext.configure(db, opts=options), metadata) == []


def test_an_unmigrated_database_is_named_and_a_clash_changes_nothing(postgres):
    engine = connect(postgres.create_database("clash"))
    with pytest.raises(SetupError, match="chatgrade db upgrade"):
        require_schema(engine)
    with engine.begin() as db:
        db.execute(text("CREATE TABLE interaction (id int)"))
    with pytest.raises(SetupError, match='"interaction" already exists'):
        upgrade(engine)
    assert inspect(engine).get_table_names() == ["interaction"]


def test_a_newer_schema_is_refused(engine):
    with engine.begin() as db:
        db.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer chatgrade"):
        require_schema(engine)


def test_upgrading_twice_is_harmless(cli):
    code, out, err = cli("db", "upgrade")
    assert (code, out) == (0, "")
    assert "at schema" in err
