import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from wbsweep.controllers.wandb.account import find_account
from wbsweep.errors import Refusal

A, B = "a" * 40, "local-" + "b" * 40
OWN = "http://127.0.0.1:9"
# Asks wandb which login it would use. It sends nothing.
ASK_WANDB = """
import json, wandb
from wandb.sdk import wandb_setup
from wandb.sdk.lib import wbauth
server = wandb_setup.singleton().settings.base_url
auth = wbauth.authenticate_session(host=server, source="test", prompt=False)
print(json.dumps(auth and [server, auth.api_key]))
"""


def login(host, key):
    return f"machine {host}\n  login user\n  password {key}\n"


@pytest.fixture(autouse=True)
def home(monkeypatch):
    monkeypatch.delenv("WANDB_BASE_URL")
    monkeypatch.chdir(Path.home())


@pytest.mark.parametrize(
    ("env", "files", "key"),
    [
        ({}, {".netrc": login("github.com", A)}, None),
        ({}, {".netrc": login("api.wandb.ai", A)}, A),
        ({"WANDB_BASE_URL": OWN}, {".netrc": login("api.wandb.ai", A)}, None),
        ({"WANDB_API_KEY": B}, {".netrc": login("api.wandb.ai", A)}, B),
        ({"NETRC": "other", "WANDB_BASE_URL": OWN + "/"}, {"other": login("127.0.0.1:9", B)}, B),
        (
            {},
            {".config/wandb/settings": f"[default]\nbase_url = {OWN}", ".netrc": login("127.0.0.1:9", A)},
            A,
        ),
        (
            {"WANDB_CONFIG_DIR": "conf"},
            {"conf/settings": f"[default]\napi_key = {A}", "wandb/settings": f"[default]\napi_key = {B}"},
            B,
        ),
    ],
)
def test_finds_the_login_that_wandb_finds(monkeypatch, env, files, key):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    account = find_account("default")
    assert (account and account.key) == key
    theirs = subprocess.run([sys.executable, "-c", ASK_WANDB], check=True, capture_output=True).stdout
    assert json.loads(theirs) == (account and [account.server, account.key])
    assert str(key) not in repr(account or "")
    assert find_account("none") is None


def test_no_key_is_known_without_importing_wandb():
    Path(".netrc").write_text(login("github.com", A) + f"default login me password {A}\n")
    code = "import sys, wbsweep.controllers.wandb.sweeps as sweeps\n"
    code += "print(sweeps.find_account('default'), 'wandb' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None False\n"


def test_an_identity_token(monkeypatch):
    monkeypatch.setenv("WANDB_BASE_URL", OWN)
    monkeypatch.setenv("WANDB_IDENTITY_TOKEN_FILE", "token.jwt")
    variables = {"WANDB_BASE_URL": OWN, "WANDB_IDENTITY_TOKEN_FILE": os.path.abspath("token.jwt")}
    assert find_account("default").variables() == variables
    assert find_account(A + "\n").variables() == {"WANDB_BASE_URL": OWN, "WANDB_API_KEY": A}
    monkeypatch.setenv("WANDB_API_KEY", A)
    with pytest.raises(Refusal, match="Both"):
        find_account("default")


def test_what_is_no_key_is_refused_and_not_shown():
    with pytest.raises(Refusal, match="--wandb-key is not a key") as caught:
        find_account("half-of-a-secret")
    assert "secret" not in str(caught.value)
