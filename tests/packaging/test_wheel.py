"""The built wheel, installed in an environment of its own and run outside the checkout."""

import os
import re
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The folder of the environment's programs. To save minutes, it borrows its dependencies from this one."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    install = ["install", "--quiet", "--no-deps", "--no-index", *folder.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
    (packages,) = folder.glob("env/lib/*/site-packages")
    for borrowed in Path(sysconfig.get_path("purelib")).iterdir():
        if "chatgrade" not in borrowed.name and not (packages / borrowed.name).exists():
            (packages / borrowed.name).symlink_to(borrowed)
    found = subprocess.check_output(
        [python, "-c", "import chatgrade; print(chatgrade.__file__)"], cwd=folder, text=True
    )
    assert found.startswith(str(packages))
    return python.parent


@pytest.mark.timeout(600)
def test_the_demo_runs_both_dags_and_leaves_nothing_behind(programs, tmp_path):
    own_airflow = tmp_path / "airflow"
    variables = {"AIRFLOW_HOME": str(own_airflow), "AIRFLOW__CORE__EXECUTOR": "Broken", "DEMO_MARK": str(tmp_path)}
    environment = {name: value for name, value in os.environ.items() if name != "ANTHROPIC_API_KEY"} | variables
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [programs / "chatgrade", "demo", "--port", port]
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Judge: offline" in done.stderr
    assert (done.stderr.count("chatgrade_single: success"), done.stderr.count("chatgrade_batch: success")) == (1, 2)
    assert re.search(r"Request Completion +\d\.\d\d", done.stdout)
    for reason in (
        "hr_scope",
        "scope_unknown",
        "no_dialogue",
        "hr_article",
        "article_inaccessible",
        "live_agent_early",
    ):
        assert reason in done.stdout
    assert re.search(r"Dashboard: http://127.0.0.1:(\d+)/", done.stdout)[1] != port
    assert not own_airflow.exists()
    marked = (
        p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("DEMO_MARK") == str(tmp_path)
    )
    assert psutil.wait_procs(list(marked), timeout=10)[1] == []


def test_the_documented_file_adds_the_dags_to_an_airflow(programs, tmp_path):
    (stub,) = re.findall(r"```python\n(# .*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/chatgrade_dags.py").write_text(stub)
    script = """
from airflow import plugins_manager
from airflow.configuration import conf
from airflow.dag_processing.dagbag import DagBag
bag = DagBag("dags")
print(sorted(bag.dags), bag.import_errors, conf.get("chatgrade", "daily_limit"))
print([plugin["name"] for plugin in plugins_manager.get_plugin_info() if "chatgrade" in plugin["name"]])
"""
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    output = subprocess.check_output([programs / "python", "-c", script], env=environment, cwd=tmp_path, text=True)
    assert output.splitlines()[-2:] == [
        "['chatgrade_batch', 'chatgrade_single', 'chatgrade_sync'] {} 200",
        "['chatgrade']",
    ]
