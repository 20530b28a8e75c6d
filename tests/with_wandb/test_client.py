import base64
import math
import os
from urllib.parse import urlsplit

import pytest

from tests.support.wandb_proxy import HOST, Proxy, make_certificate
from tests.support.wandb_server import WandbServer
from wbsweep.agent.spec import GiveUp
from wbsweep.agent.wandb_client import AgentClient, Command, SweepDeleted
from wbsweep.agent.wandb_http import proxy_for

GRID = {"method": "grid", "parameters": {"x": {"values": [1, 2, 3]}}}


def client_of(server, waits=None, **env):
    """It does not sleep: it notes in `waits` for how long it would have."""
    sweep = next(iter(server.sweeps.values()), None) or server.add_sweep(GRID)
    environ = {**server.env, "WANDB_ENTITY": sweep.entity, "WANDB_PROJECT": sweep.project, **env}
    return AgentClient(environ, sweep.id, ([] if waits is None else waits).append)


def next_point(client):
    (command,) = client.heartbeat([], patient=True)
    return command.params


@pytest.fixture
def secure_server(tmp_path):
    certificate = make_certificate(tmp_path)
    with WandbServer(certificate) as server:
        yield server, certificate


def test_takes_a_whole_grid_over_one_connection(wandb_server):
    client = client_of(wandb_server)
    assert [next_point(client) for _ in range(3)] == [{"x": 1}, {"x": 2}, {"x": 3}]
    assert client.heartbeat([], patient=True) == [Command("exit")]
    assert len(wandb_server.asked("CreateAgent")) == 1
    assert len({request.port for request in wandb_server.requests}) == 1
    # A job that leaves the queue after the sweep has ended has nothing to complain of.
    assert client_of(wandb_server).heartbeat([], patient=True) == [Command("exit")]


@pytest.mark.parametrize("how", [429, 500, 503, "drop", "stall"])
@pytest.mark.parametrize("operation", ["CreateAgent", "Heartbeat"])
def test_backs_off_and_carries_on(wandb_server, how, operation):
    wandb_server.fail(how, operation, times=3)
    client = client_of(wandb_server, waits := [], WANDB_HTTP_TIMEOUT="0.3" if how == "stall" else "")
    assert next_point(client)["x"] in (1, 2, 3)
    assert len(waits) >= 3
    assert waits[0] < waits[2]


def test_waits_as_long_as_it_is_asked_to(wandb_server):
    wandb_server.fail(429, retry_after=45)
    assert next_point(client_of(wandb_server, waits := [])) == {"x": 1}
    assert waits == [45]


def test_a_running_trial_is_not_disturbed_and_the_server_not_pestered(wandb_server):
    client = client_of(wandb_server)
    (run,) = client.heartbeat([], patient=True)
    wandb_server.fail(429, retry_after=60)
    assert [client.heartbeat([run.run_id], patient=False) for _ in range(5)] == [[]] * 5
    assert len(wandb_server.asked("Heartbeat")) == 2


def test_leaves_when_told_to_in_an_outage(wandb_server):
    wandb_server.fail(500, times=math.inf)
    client = AgentClient(wandb_server.env, wandb_server.add_sweep(GRID).id, lambda _: True)
    assert client.heartbeat([], patient=True) == []


def test_gives_up_soon_on_a_server_never_reached_and_late_on_one_that_answered(wandb_server):
    stranger = client_of(wandb_server, waits := [], WANDB_BASE_URL=os.environ["WANDB_BASE_URL"])
    with pytest.raises(GiveUp, match=r"cannot be reached.*refused.*--offline"):
        next_point(stranger)
    assert sum(waits) < 60

    client = client_of(wandb_server, waits := [])
    next_point(client)
    wandb_server.fail(502, times=math.inf)
    with pytest.raises(GiveUp, match=r"HTTP 502.*wbsweep resume"):
        next_point(client)
    assert 300 < sum(waits) < 900


@pytest.mark.parametrize("key", ["b" * 40, "b" * 20 + "\n" + "b" * 20])
def test_a_refused_key_is_not_tried_again_or_shown(wandb_server, key):
    with pytest.raises(GiveUp, match="refused the key") as caught:
        next_point(client_of(wandb_server, waits := [], WANDB_API_KEY=key))
    assert "bbbb" not in str(caught.value)
    assert waits == []


def test_a_deleted_sweep(wandb_server):
    client = client_of(wandb_server)
    next_point(client)
    wandb_server.delete_sweep()
    with pytest.raises(SweepDeleted):
        client.heartbeat(["any"], patient=False)


@pytest.mark.parametrize("run_id", ["../up", "..", "a/b", "", "x" * 300, "a\n"])
def test_a_run_id_must_be_able_to_name_a_folder(wandb_server, run_id):
    client = client_of(wandb_server)
    next_point(client)
    ((name, run),) = wandb_server.runs.items()
    run.id = run_id
    wandb_server.send("resume", name)
    with pytest.raises(GiveUp, match="cannot name a folder"):
        next_point(client)


def test_certificates(secure_server):
    server, certificate = secure_server
    with pytest.raises(GiveUp, match=r"CERTIFICATE_VERIFY_FAILED.*SSL_CERT_FILE"):
        next_point(client_of(server))
    assert server.requests == []
    assert next_point(client_of(server, SSL_CERT_FILE=certificate)) == {"x": 1}
    assert next_point(client_of(server, REQUESTS_CA_BUNDLE=certificate)) == {"x": 2}
    assert next_point(client_of(server, WANDB_INSECURE_DISABLE_SSL="true")) == {"x": 3}


def test_https_goes_through_a_tunnel_that_hides_the_key(secure_server):
    server, certificate = secure_server
    with Proxy(server) as proxy:
        env = {"WANDB_BASE_URL": f"https://{HOST}", "https_proxy": f"http://me:p%40ss@{proxy.address}"}
        assert next_point(client_of(server, SSL_CERT_FILE=certificate, **env)) == {"x": 1}
        with pytest.raises(GiveUp, match="https:// proxy needs --agent stock"):
            next_point(client_of(server, **{**env, "https_proxy": f"https://me:secret@{proxy.address}"}))
    (head,) = proxy.heads
    assert head.startswith(f"CONNECT {HOST}:443")
    assert head.count("Basic ") == 1
    assert base64.b64encode(b"me:p@ss").decode() in head


def test_plain_http_through_a_proxy_with_extra_headers(wandb_server):
    with Proxy(wandb_server) as proxy:
        env = {"WANDB_BASE_URL": f"http://{HOST}", "WANDB__EXTRA_HTTP_HEADERS": '{"X-Gate": "open"}'}
        assert next_point(client_of(wandb_server, HTTP_PROXY=proxy.address, **env)) == {"x": 1}
    assert proxy.heads[0].startswith(f"POST http://{HOST}/graphql")
    assert wandb_server.requests[0].headers["X-Gate"] == "open"


@pytest.mark.parametrize(
    ("url", "no_proxy", "direct"),
    [
        ("https://api.lab.test", "", False),
        ("https://api.lab.test", "other.test, .lab.test", True),
        ("https://api.lab.test", "LAB.test", True),
        ("https://api.lab.test", "ab.test", False),
        ("https://api.lab.test:8443", "api.lab.test:8443", True),
        ("https://api.lab.test", "*", True),
        ("https://192.0.2.7", "192.0.2.0/24", True),
        ("https://localhost:8443", "", True),
    ],
)
def test_no_proxy(url, no_proxy, direct):
    environ = {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy}
    assert (proxy_for(urlsplit(url), environ) is None) == direct
    assert (
        proxy_for(urlsplit(url), {**environ, "WANDB_HTTPS_PROXY": "http://own.test"}).hostname == "own.test"
    )
