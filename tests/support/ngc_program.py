"""The `ngc` program, which no wheel ships, put together from NVIDIA's parser and client and held to loopback.

It runs in the Python that tests/testbed/ngc.sh installs. Importing the client takes most of a call's time,
so `--serve SOCKET` does that once, and forks for each `--through SOCKET ARGUMENT...`.
"""

import json
import os
import select
import signal
import socket
import sys
import types

LOOPBACK = "127.0.0.1"


def keep_to_loopback(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if host != LOOPBACK:
        raise PermissionError(f"The tests' ngc does not talk to {host}.")


def supply_missing_modules():
    """The client imports these, though no command that wbsweep calls uses them."""
    absent = type("Absent", (Exception,), {})
    certificates = types.SimpleNamespace(__file__=__file__)
    sys.modules["ngcpygo"] = types.SimpleNamespace(
        ExecAttachArgs=dict, NoGoException=absent, NotFoundException=absent
    )
    sys.modules["ngccli"] = types.SimpleNamespace(cacerts=certificates)
    sys.modules["ngccli.cacerts"] = certificates
    sys.modules["ngccli.api.apiclient"] = types.SimpleNamespace(APIClient=None)


def load():
    for service in ("API", "AUTH", "SEARCH_SERVICE"):
        if not os.environ.get(f"NGC_CLI_{service}_URL", "").startswith(f"https://{LOOPBACK}:"):
            sys.exit(f"NGC_CLI_{service}_URL must be on loopback.")
    sys.addaudithook(keep_to_loopback)
    supply_missing_modules()

    from ngcbase.util import utils

    utils.get_outbound_nic = lambda *_, **__: "lo"  # it would aim a socket at a public address to find out

    from basecommand.transfer.upload_manager import UploadManager
    from ngcbase.api import connection
    from ngcbase.command.basecli import BaseCLIRunner
    from ngcbase.command.clicommand import CLICommand
    from ngcbase.transfer import adapter, download, upload
    from ngcsdk import Client

    # Each transfer would wait up to a second for the thread that shows its progress.
    download.DOWNLOAD_STATUS_UPDATE_INTERVAL = upload.UPLOAD_STATUS_UPDATE_INTERVAL = 0.02
    # It would also wait 5 s to repeat a request, and 10 s to repeat an upload.
    connection.CAS_RETRY_SLEEP_SECONDS = 0.02
    adapter.time = types.SimpleNamespace(sleep=lambda _: None)
    # The client adds the port for uploads to the address for downloads, which here has a port already.
    UploadManager.get_grpc_url = staticmethod(lambda _, storage: f"{LOOPBACK}:{storage.grpcPort}")
    client = CLICommand.CLI_CLIENT = Client()
    client.secrets = client.organization.secrets  # where the commands look for it
    for commands in ("batch", "workspace", "aces"):
        __import__(f"basecommand.command.{commands}")
    __import__("organization.command.secret")
    __import__("registry.command.image")
    return BaseCLIRunner(client).run


def serve(path):
    run = load()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.create_server(path, family=socket.AF_UNIX)
    print(flush=True)
    while listener in select.select([listener, sys.stdin], [], [])[0]:  # until the test ends
        with listener.accept()[0] as caller:
            if os.fork() == 0:
                message, streams, *_ = socket.recv_fds(caller, 1 << 16, 3)
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                folder, *sys.argv[1:] = json.loads(message)
                os.chdir(folder)
                status = run()
                sys.stdout.flush()
                caller.send(bytes([status or 0]))
                os._exit(0)


def call(path, arguments):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        socket.send_fds(server, [json.dumps([os.getcwd(), *arguments]).encode()], [0, 1, 2])
        return server.recv(1)[0]


match sys.argv[1:]:
    case ["--serve", path]:
        serve(path)
    case ["--through", path, *arguments]:
        sys.exit(call(path, arguments))
    case _:
        sys.exit(load()())
