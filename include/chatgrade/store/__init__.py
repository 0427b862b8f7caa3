"""Postgres: tables, migrations and queries."""
