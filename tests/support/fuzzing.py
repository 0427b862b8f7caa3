import os

from hypothesis import HealthCheck, settings


def examples(count):
    """Seeded and quick. CHATGRADE_FUZZ=100 makes it a hundred times as long, with fresh seeds."""
    factor = int(os.environ.get("CHATGRADE_FUZZ", "1"))
    return settings(max_examples=count * factor, derandomize=factor == 1, suppress_health_check=list(HealthCheck))
