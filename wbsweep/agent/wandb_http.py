"""GraphQL requests to a W&B server, through the proxy and with the certificates that wandb would use."""

from __future__ import annotations

import base64
import contextlib
import http.client
import ipaddress
import json
import select
import ssl
from typing import Any, Mapping
from urllib.parse import SplitResult, unquote, urlsplit

CONNECT_TIMEOUT_S = 10


class RequestFailed(Exception):
    """`status` is the HTTP status, or None when no answer came."""

    def __init__(self, message: str, status: int | None = None, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after_s = retry_after_s

    @property
    def key_refused(self) -> bool:
        return self.status in (401, 403)

    @property
    def passing(self) -> bool:
        """Whether the same request may work later. GraphQL reports its own troubles under 200."""
        return self.status is None or self.status in (200, 408, 409, 429) or self.status >= 500


class Server:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._key = environ.get("WANDB_API_KEY", "")
        self._url = urlsplit(environ["WANDB_BASE_URL"].rstrip("/") + "/graphql")
        self._proxy = proxy_for(self._url, environ)
        self._connection: http.client.HTTPConnection | None = None
        self.name = self._url.netloc.rpartition("@")[2]

    def timeout_s(self, default: float) -> float:
        with contextlib.suppress(KeyError, ValueError):
            if 0 < (seconds := float(self._environ["WANDB_HTTP_TIMEOUT"])) < 1e6:
                return seconds
        return default

    def ask(self, query: str, variables: Mapping[str, Any], timeout_s: float) -> Any:
        """The reply's data."""
        body = json.dumps({"query": query, "variables": variables}).encode()
        try:
            response, text = self._post(body, timeout_s)
        except (OSError, ValueError, http.client.HTTPException) as error:
            self.close()
            through = f" through the proxy {self._proxy.hostname}" if self._proxy else ""
            raise RequestFailed(self._hide_key(f"no answer{through}: {error}")) from None
        try:
            reply = dict(json.loads(text))
            complaint = "; ".join(error["message"] for error in reply.get("errors") or ())
        except (ValueError, TypeError, KeyError):
            reply, complaint = {}, ""
        if response.status == 200 and reply.get("data") and not complaint:
            return reply["data"]
        fallback = "the reply is not W&B's" if response.status == 200 else response.reason
        message = self._hide_key(f"HTTP {response.status}: {complaint or fallback}")[:300]
        retry_after = response.getheader("Retry-After", "")
        raise RequestFailed(message, response.status, int(retry_after) if retry_after.isdecimal() else 0)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _post(self, body: bytes, timeout_s: float) -> tuple[http.client.HTTPResponse, bytes]:
        if self._connection and self._connection.sock and _is_closed(self._connection):
            self.close()
        connection = self._connection = self._connection or self._open()
        if connection.sock is None:
            connection.timeout = min(timeout_s, CONNECT_TIMEOUT_S)
            connection.connect()
        connection.sock.settimeout(timeout_s)
        headers = {
            "Authorization": _basic("api", self._key),
            "Content-Type": "application/json",
            "User-Agent": "wbsweep",
            **json.loads(self._environ.get("WANDB__EXTRA_HTTP_HEADERS") or "{}"),
        }
        if self._proxy and self._url.scheme == "http":
            connection.request("POST", self._url.geturl(), body, {**headers, **_login(self._proxy)})
        else:
            connection.request("POST", self._url.path, body, headers)
        response = connection.getresponse()
        return response, response.read()

    def _open(self) -> http.client.HTTPConnection:
        if self._proxy and self._proxy.scheme != "http":  # it would get its password in the clear
            raise ValueError(f"a {self._proxy.scheme}:// proxy needs --agent stock")
        peer = self._proxy or self._url
        host, port = peer.hostname or "", peer.port or (443 if peer.scheme == "https" else 80)
        if self._url.scheme == "http":
            return http.client.HTTPConnection(host, port)
        connection = http.client.HTTPSConnection(host, port, context=_trust(self._environ))
        if self._proxy:
            connection.set_tunnel(self._url.hostname or "", self._url.port or 443, _login(self._proxy))
        return connection

    def _hide_key(self, text: str) -> str:
        return text.replace(self._key, "***") if self._key else text


def _is_closed(connection: http.client.HTTPConnection) -> bool:
    """Servers hang up on idle connections, which makes them readable."""
    watch = select.poll()
    watch.register(connection.sock, select.POLLIN)
    return bool(watch.poll(0))


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _login(proxy: SplitResult) -> dict[str, str]:
    if proxy.username is None:
        return {}
    return {"Proxy-Authorization": _basic(unquote(proxy.username), unquote(proxy.password or ""))}


def _trust(environ: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if environ.get("WANDB_INSECURE_DISABLE_SSL", "").lower() in ("1", "true", "yes", "on"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    # wandb-core reads the first; the parts of wandb that use requests read the others.
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        with contextlib.suppress(KeyError, OSError):  # a path of the launcher's may not be in the job
            context.load_verify_locations(cafile=environ[name])
    for folder in filter(None, environ.get("SSL_CERT_DIR", "").split(":")):
        context.load_verify_locations(capath=folder)
    return context


def proxy_for(url: SplitResult, environ: Mapping[str, str]) -> SplitResult | None:
    def setting(name: str) -> str:
        return environ.get(name.upper()) or environ.get(name, "")

    proxy = environ.get(f"WANDB_{url.scheme.upper()}_PROXY")
    if not proxy and not _is_exempt(url, setting("no_proxy")):
        proxy = setting(f"{url.scheme}_proxy")
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def _is_exempt(url: SplitResult, no_proxy: str) -> bool:
    """By the rules of Go, in which wandb-core is written: this machine is never reached by proxy."""
    host = url.hostname or ""
    for entry in ["localhost", "127.0.0.0/8", "::1", *no_proxy.lower().replace(",", " ").split()]:
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
        suffix = "." + entry.lstrip("*.")
        if entry == "*" or f".{host}".endswith(suffix) or f".{url.netloc}".endswith(suffix):
            return True
    return False
