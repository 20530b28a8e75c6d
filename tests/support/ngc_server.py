"""A stand-in for NGC Base Command on loopback. Its replies satisfy NVIDIA's client, but are made up."""

import io
import json
import re
import shlex
import ssl
import subprocess
import threading
import zipfile
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.ngc_jobs import StandInJob
from tests.support.services import required

HERE = Path(__file__).parent
ORG, TEAM, ACE, WORKSPACE, WORKSPACE_ID = "acme", "lab", "ace-1", "sweeps", "q7Jc0w9rT1uXn5bV3mZk8A"
IMAGE = "acme/lab/trainer:1"
LOST_REPLY, LISTED_LATE = "lost reply", "lost reply, and in no list until the next submit"
CLOCK_AHEAD = timedelta(minutes=10)
PAGE_SIZE = 3
LINUX = {"architecture": "amd64", "os": "linux"}
USER = {
    "id": 7,
    "email": "test@example.com",
    "roles": [{"org": {"name": ORG}, "orgRoles": ["BASE_COMMAND_USER"]}],
}

# A call that may rely on its environment for the format starts afresh.
PROGRAM = """#!/bin/sh
{exports}
case $* in *--format_type*) set -- --through '{socket}' "$@" ;; esac
exec {command} "$@"
"""


class NgcServer:
    def __init__(self, folder):
        python = required("WBSWEEP_TEST_NGC_PYTHON")
        self._engine = required("WBSWEEP_TEST_DOCKER_HOST"), required("WBSWEEP_TEST_IMAGE")
        self.folder, self.workspace = folder, folder / "workspace"
        self.jobs = {}
        self.secrets = {}  # name -> key -> value
        self.submits = []  # every request for a job, the refused ones too
        self.on_submit = []  # for the next ones in turn: None, a status, LOST_REPLY or LISTED_LATE
        self.holds_jobs = False  # then they stay queued
        self.kills_fail = self.lists_fail = False
        self.lists = 0  # how often it was asked for one
        self._listed_from = {}  # job -> the time at which it was made
        self._lock = threading.Lock()
        self.workspace.mkdir()
        _make_certificate(folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._uploads = subprocess.Popen([python, HERE / "ngc_uploads.py", folder], **pipes)
        self._grpc_port = int(self._uploads.stdout.readline())
        self._http = _serve(self, folder)
        self.url = f"https://127.0.0.1:{self._http.server_port}"
        self.program = self._write_program(python)
        self._warm = subprocess.Popen([self.program, "--serve", folder / "socket"], **pipes)
        self._warm.stdout.readline()

    def close(self):
        for job in self.jobs.values():
            job.close()
        self._http.shutdown()
        self._http.server_close()
        self._uploads.communicate()
        self._warm.communicate()

    @property
    def uploads(self):
        """The name of each file that has been uploaded, in turn."""
        path = self.folder / "uploads.txt"
        return path.read_text().splitlines() if path.exists() else []

    def cut_upload(self, part_of_name):
        (self.folder / "cut").write_text(part_of_name)

    def answer(self, method, path, query, body):
        """A status, and JSON data or bytes. No status drops the connection."""
        if found := re.fullmatch(r"/v1/downloads/buckets/workspaces/[^/]+/(.*?)/?", path):
            return self._download(self.workspace / found[1])
        if path.endswith("/jobs"):
            return self._submit(json.loads(body)) if method == "POST" else self._list(query)
        if found := re.search(r"/(jobs|resultsets)/(\d+)(.*)", path):
            job = self.jobs.get(int(found[2]))
            return self._about_job(job, method, found[1], found[3]) if job else (404, {})
        if found := re.search(r"/workspaces/([^/]+)$", path):
            workspace = {
                "id": WORKSPACE_ID,
                "name": WORKSPACE,
                "aceName": ACE,
                "aceStorageServiceUrl": self.url,
            }
            return (200, {"workspace": workspace}) if found[1] in (WORKSPACE, WORKSPACE_ID) else (404, {})
        replies = self._fixed_replies()
        return next(((200, replies[pattern]) for pattern in replies if re.search(pattern, path)), (404, {}))

    def _fixed_replies(self):
        instances = [{"name": f"dgx1v.32g.{count}.norm", **LINUX} for count in (1, 2, 4, 8)]
        storage = [{"isDefault": True, "grpcPort": self._grpc_port}]
        ace = {
            "name": ACE,
            "maxRuntimeSeconds": 30 * 86400,
            "instances": instances,
            "storageServiceConfig": storage,
        }
        secrets = [
            {"name": name, "enabled": True, "kv": [{"key": key} for key in pairs]}
            for name, pairs in self.secrets.items()
        ]
        return {
            "^/token$": {"token": "made-up", "expires_in": 600},
            "^/v2/products$": {"products": []},
            "get-caller-info": {"type": "PERSONAL_KEY", "orgName": ORG},
            "^/v2/users/me$": {"user": USER},
            # Otherwise the client turns to a host that no variable overrides.
            f"^/v2/orgs?/{ORG}$": {"organizations": {"name": ORG, "isDatasetServiceEnabled": False}},
            f"/aces/{ACE}$": {"ace": ace},
            "/repos/trainer/images$": {"images": [{"tag": "1", "architectureVariants": [LINUX]}]},
            "/repos/trainer/images/1$": {},
            "/repos/trainer/tags/1$": {"architectureVariants": [LINUX]},
            "/secrets$": {"secrets": secrets},
            "[qQ]uota": {},
        }

    def _submit(self, request):
        with self._lock:
            self.submits.append(request)
            fault = self.on_submit.pop(0) if self.on_submit else None
            if isinstance(fault, int):
                return fault, {"requestStatus": {"statusDescription": "made-up refusal"}}
            variables = {
                key["envName"]: self.secrets[secret["name"]][key["keyName"]]
                for secret in request.get("userSecretsSpec", ())
                for key in secret["keysSpec"]
            }
            job = StandInJob(1001 + len(self.jobs), request, variables, self.folder, *self._engine)
            self.jobs[job.id] = job
            now = (datetime.now(timezone.utc) + CLOCK_AHEAD).isoformat()
            for each in self.jobs.values():
                if each is not job or fault != LISTED_LATE:
                    self._listed_from.setdefault(each, now)
        if not self.holds_jobs:
            job.start()
        return (None, None) if fault else (200, {"job": job.describe()})

    def _list(self, query):
        self.lists += 1
        if self.lists_fail:
            return 503, {}
        labels = set(query.get("includeLabels", "").split(",")) - {""}
        jobs = [
            job.describe()
            for job, made in list(self._listed_from.items())
            if labels <= set(job.request["userLabels"]) and query["fromDate"] <= made <= query["toDate"]
        ]
        start = int(query.get("page-number", 0)) * PAGE_SIZE
        pages = {"totalResults": len(jobs), "size": PAGE_SIZE}
        return 200, {"jobs": jobs[start : start + PAGE_SIZE], "paginationInfo": pages}

    def _about_job(self, job, method, kind, rest):
        if rest.endswith("joblog.log"):
            return self._download(job.result / "joblog.log")
        if kind == "resultsets":
            return 200, {"resultset": {"id": str(job.id)}}
        if method == "DELETE":
            if self.kills_fail:
                return 503, {}
            job.end("KILLED_BY_USER")
        return 200, {"job": job.describe(), "jobStatusHistory": []}

    def _download(self, path):
        if not path.is_dir():
            return (200, path.read_bytes()) if path.exists() else (404, {})
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for each in filter(Path.is_file, path.rglob("*")):
                archive.writestr(str(each.relative_to(path)), each.read_bytes())
        return 200, content.getvalue()

    def _write_program(self, python):
        certificate = self.folder / "cert.pem"
        variables = {
            **{f"NGC_CLI_{service}_URL": self.url for service in ("API", "AUTH", "SEARCH_SERVICE")},
            "NGC_CLI_API_KEY": "made-up",
            "NGC_CLI_ORG": ORG,
            "NGC_CLI_TEAM": TEAM,
            "NGC_CLI_ACE": ACE,
            "NGC_CLI_TRACE_DISABLE": 1,
            "OTEL_SDK_DISABLED": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "REQUESTS_CA_BUNDLE": certificate,
            "SSL_CERT_FILE": certificate,
            "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": certificate,
            "HOME": self.folder,
            "no_proxy": "127.0.0.1",
        }
        exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())
        program = self.folder / "bin" / "ngc"
        program.parent.mkdir()
        command = shlex.join([python, "-I", str(HERE / "ngc_program.py")])
        program.write_text(PROGRAM.format(exports=exports, command=command, socket=self.folder / "socket"))
        program.chmod(0o755)
        return program


def _make_certificate(folder):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", *key, *subject, "-out", "cert.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def _serve(server, folder):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query = {name: values[0] for name, values in parse_qs(url.query).items()}
            status, reply = server.answer(self.command, unquote(url.path), query, body)
            if status:
                content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    http.socket = context.wrap_socket(http.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    return http
