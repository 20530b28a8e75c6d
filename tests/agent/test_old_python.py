"""The agent needs nothing but Python 3.8. Its supervision is tested on that too, in tests/launch."""

import subprocess
from pathlib import Path

import wbsweep.agent
from tests.support.services import required
from tests.support.trials import by_x
from wbsweep.store.agent_zip import AgentZip


def test_every_module_of_the_zipapp_imports_with_the_standard_library_alone(tmp_path):
    agent = AgentZip()
    agent.write(tmp_path)
    names = [path.stem for path in Path(wbsweep.agent.__file__).parent.glob("[!_]*.py")]
    imports = "; ".join(f"import wbsweep_agent.{name}" for name in names)
    code = f"import sys; sys.path.append({str(tmp_path / agent.path)!r}); {imports}"
    subprocess.run([required("WBSWEEP_TEST_PYTHON38"), "-I", "-S", "-c", code], check=True)


def test_the_wandb_controller_and_warm_starts_work_on_python_38(project, wandb_server):
    project.grid()
    flags = ["--python", required("WBSWEEP_TEST_PYTHON38"), "--preload", "decimal", "--parallel", 2]
    project.launch(*flags, env=wandb_server.env)
    status = project.status()
    assert (status["controller"], by_x(status, "metric")) == ("wandb", {1: 1, 2: 4, 3: 9})
    assert status["jobs"][0]["python"].startswith("3.8.")
