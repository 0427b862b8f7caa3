"""Loads chatgrade's Airflow plugin where the package is on the path but not installed, so has no entry point.

Airflow records an import error for a plugin that it finds twice.
"""

from importlib.metadata import entry_points

if not entry_points(group="airflow.plugins", name="chatgrade"):
    from chatgrade.orchestration.plugin import ChatgradePlugin  # noqa: F401
