import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yaml").read_text())["services"]


def test_ports_are_on_loopback_and_servers_have_health_checks():
    assert {port.partition(":")[0] for service in SERVICES.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["migrate"]


def test_the_file_is_valid_only_once_its_secrets_are_generated(tmp_path):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    for name in ("docker-compose.yaml", "Makefile"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".env").touch()
    check = [*compose, "config", "--quiet"]
    assert "make .env" in subprocess.run(check, cwd=tmp_path, capture_output=True, text=True).stderr
    subprocess.run(["make", "--always-make", ".env"], cwd=tmp_path, check=True)
    subprocess.run(check, cwd=tmp_path, check=True)
