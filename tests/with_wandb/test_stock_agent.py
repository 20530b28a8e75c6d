"""W&B's own agent: as the reference for ours, and run in its place."""

import json
import subprocess

import graphql

from tests.support.project import wait_for
from tests.support.wandb_fixtures import WANDB_TRAIN


def test_our_agent_asks_and_tells_what_the_real_one_does(project, server, tmp_path, monkeypatch):
    seen = tmp_path / "seen.jsonl"
    monkeypatch.setenv("SEEN", str(seen))
    script = """
        import json, os, sys, time, yaml
        env = {name: value for name, value in os.environ.items() if name.startswith("WANDB_")}
        config = yaml.safe_load(open(env["WANDB_SWEEP_PARAM_PATH"]))
        config.pop("wandb_version", None)
        with open(os.environ["SEEN"], "a") as file:
            print(json.dumps([sys.argv, config, env]), file=file)
        time.sleep(7)
    """
    values = {"lr": 1e-05, "on": True, "off": False, "none": None, "text": "a b", "list": [1, "010"]}
    parameters = {name: {"value": value} for name, value in values.items()}
    parameters["opt"] = {"parameters": {"beta": {"values": [0.9]}}}
    macros = ["args", "args_no_hyphens", "args_no_equals", "args_no_boolean_flags", "args_json"]
    command = ["${env}", "${interpreter}", "${program}", *(f"${{{macro}}}" for macro in macros)]
    project.grid(script=script, parameters=parameters, command=command, project="lab")

    def observed(sweep):
        """With what must differ from one sweep to the next put in words."""
        (run,) = sweep.handed_out
        requests = [*server.asked("CreateAgent"), *server.asked("Heartbeat")]
        server.requests.clear()
        asked = [
            [
                graphql.print_ast(graphql.parse(each.query)),
                {**each.variables, "id": ""},
                each.headers["Authorization"],
            ]
            for each in requests
        ]
        told = json.loads(seen.read_text().splitlines()[-1])
        text = json.dumps([asked, *told]).replace(sweep.id, "SWEEP").replace(run.id, "RUN")
        asked, argv, config, env = json.loads(text)
        return {json.dumps(each, sort_keys=True) for each in asked}, argv, config, env

    project.launch()
    *ours, our_env = observed(our_sweep := server.sweep)
    subprocess.run(["wandb", "sweep", "sweep.yaml"], cwd=project.root, check=True, capture_output=True)
    their_sweep = list(server.sweeps.values())[-1]
    subprocess.run(["wandb", "agent", their_sweep.path], cwd=project.root, check=True, capture_output=True)
    *theirs, their_env = observed(their_sweep)

    assert ours == theirs
    assert len(ours[0]) == 3  # the registration, an idle heartbeat and a busy one
    assert our_sweep.config["parameters"] == their_sweep.config["parameters"]
    paths = {"WANDB_DIR", "WANDB_SWEEP_PARAM_PATH"}
    assert our_env.keys() >= their_env.keys()
    assert {name for name in their_env if our_env[name] != their_env[name]} == paths


def test_an_identity_token_brings_the_stock_agent(project, server, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(server.key)
    monkeypatch.delenv("WANDB_API_KEY")
    monkeypatch.setenv("WANDB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    project.grid(xs=[2], script=WANDB_TRAIN)
    assert "W&B's own agent" in project.run("-s", "sweep.yaml").output
    (trial,) = project.status()["trials"]
    assert (trial["params"], trial["state"], trial["metrics"]) == ({"x": 2}, "done", {"loss": 4})


def test_the_stock_agent_gives_a_stopped_trial_time_to_save(project, server, gate):
    script = """
        import os, signal, sys, time
        def save(*_):
            time.sleep(4)
            print("saved", file=open(os.environ["GATE"], "w"), flush=True)
            sys.exit()
        signal.signal(signal.SIGTERM, save)
        open(os.environ["GATE"], "w")
        time.sleep(200)
    """
    project.grid(script=script)
    assert "own agent" in project.run("-s", "sweep.yaml", "--agent", "stock", "--retries", 1, expect=2).output
    project.launch("--agent", "stock", "--detach")
    wait_for(gate.exists)
    project.run("stop")
    assert gate.read_text() == "saved\n"
    assert len(server.runs) == 1
    assert server.asked("CreateAgent")[0].headers["User-Agent"] != "wbsweep"
