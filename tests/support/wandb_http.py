"""The stand-in W&B server's HTTP and GraphQL, and the faults that tests can ask of it."""

import base64
import contextlib
import gzip
import json
import secrets
import ssl
import threading
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import graphql


class HttpError(Exception):
    pass


@dataclass
class Request:
    operation: str
    variables: dict
    query: str
    headers: dict
    port: int  # the client's, which tells its connections apart


@dataclass
class Fault:
    how: int | str
    operation: str | None
    times: float
    retry_after: int | None


class Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.key = secrets.token_hex(20)
        self.requests = []  # those in GraphQL
        self.faults = []
        self.healed = threading.Event()
        self._faults_lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.heal()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        with contextlib.suppress(OSError):  # tests kill clients
            raise

    def fail(self, how, operation=None, times=1, retry_after=None):
        """Spoil the next GraphQL requests, or those of one operation such as "Heartbeat".

        `how` is an HTTP status; "stall" (until `heal`) or "drop", which do nothing of what was asked;
        or "lose", which does it and then hangs up. `times` may be math.inf.
        """
        self.faults.append(Fault(how, operation, times, retry_after))

    def heal(self):
        self.faults.clear()
        healed, self.healed = self.healed, threading.Event()
        healed.set()

    def asked(self, operation):
        return [request for request in self.requests if request.operation == operation]

    def take_fault(self, operation):
        with self._faults_lock:
            for fault in self.faults:
                if fault.times > 0 and fault.operation in (None, operation):
                    fault.times -= 1
                    return fault
        return Fault("", None, 0, None)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._reply(404, {})

    def do_PUT(self):
        self._body()
        self._reply(200, {})

    def do_POST(self):
        body = self._body()
        login = "Basic " + base64.b64encode(f"api:{self.server.key}".encode()).decode()
        if self.path == "/oidc/token":  # the key also serves as an identity token
            granted = {"access_token": "granted", "expires_in": 3600, "token_type": "Bearer"}
            self._reply(*((200, granted) if self.server.key.encode() in body else (401, {})))
        elif self.headers["Authorization"] not in (login, "Bearer granted"):
            self._reply(401, {"errors": [{"message": "user is not logged in"}]})
        elif self.path.endswith("/graphql"):
            self._graphql(json.loads(body))
        elif self.path.endswith("/file_stream"):
            self.server.stream(self.path.split("/")[-2], json.loads(body))
            self._reply(200, {"exitcode": None, "limits": {}})
        else:
            self._reply(404, {})

    def _graphql(self, body):
        operation, fragments = _parse(body["query"])
        name, variables = operation.name.value if operation.name else "", body.get("variables") or {}
        healed, fault = self.server.healed, self.server.take_fault(name)
        request = Request(name, variables, body["query"], dict(self.headers), self.client_address[1])
        self.server.requests.append(request)
        if isinstance(fault.how, int):
            self._reply(fault.how, {"errors": [{"message": "on purpose"}]}, fault.retry_after)
            return
        if fault.how == "stall":
            healed.wait()
        if fault.how not in ("stall", "drop"):
            try:
                reply = (
                    200,
                    {"data": self.server.answer(lambda root: _select(root, operation, fragments, variables))},
                )
            except HttpError as error:
                reply = error.args[0], {"errors": [{"message": error.args[1]}]}
        if fault.how:
            self.close_connection = True
        else:
            self._reply(*reply)

    def _body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body

    def _reply(self, status, content, retry_after=None):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(body)


@cache
def _parse(query):
    operation, *fragments = sorted(graphql.parse(query).definitions, key=lambda each: each.kind, reverse=True)
    return operation, {fragment.name.value: fragment for fragment in fragments}


def _select(value, node, fragments, variables):
    """The fields that the query asks of a tree of dicts, lists and functions."""
    if value is None or not node.selection_set:
        return value
    if isinstance(value, list):
        return [_select(item, node, fragments, variables) for item in value]
    answer = {}
    for part in node.selection_set.selections:
        if part.kind == "field":
            found = value.get(part.name.value)
            if callable(found):
                found = found(**_arguments(part, variables))
            answer[(part.alias or part.name).value] = _select(found, part, fragments, variables)
        else:
            fragment = fragments[part.name.value] if part.kind == "fragment_spread" else part
            answer.update(_select(value, fragment, fragments, variables))
    return answer


def _arguments(field, variables):
    def given(values):
        return {
            name: given(value) if isinstance(value, dict) else value
            for name, value in values.items()
            if value is not graphql.Undefined
        }

    read = graphql.value_from_ast_untyped
    return given({each.name.value: read(each.value, variables) for each in field.arguments or ()})
