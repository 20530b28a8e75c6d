import pytest


@pytest.fixture
def server(wandb_server, monkeypatch):
    """The stand-in, logged in to."""
    for name, value in wandb_server.env.items():
        monkeypatch.setenv(name, value)
    return wandb_server


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    return tmp_path / "gate"
