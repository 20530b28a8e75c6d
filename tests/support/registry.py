"""Serves one image on loopback, as a container registry does."""

import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_KIND = "application/vnd.docker."
_MANIFEST = f"{_KIND}distribution.manifest.v2+json"


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class Registry(ThreadingHTTPServer):
    def __init__(self, saved_image):
        """`saved_image` is what `docker save` writes. `push` serves it as `self.image`."""
        super().__init__(("127.0.0.1", 0), _Handler)
        with tarfile.open(fileobj=io.BytesIO(saved_image)) as tar:
            (contents,) = json.load(tar.extractfile("manifest.json"))
            config, *layers = (
                tar.extractfile(name).read() for name in [contents["Config"], *contents["Layers"]]
            )
        self._config, self._layers = json.loads(config), layers
        self.repository = f"127.0.0.1:{self.server_port}/trials"
        self.image = f"{self.repository}:v1"
        self.pages = {"/v2/": b"{}"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def push(self, version):
        """Move the tag to an image that no engine has yet, with VERSION set. Returns its name by digest."""
        own = self._config["config"]
        variables = [*own["Env"], f"VERSION={version}", f"REGISTRY={self.server_port}"]
        config = json.dumps({**self._config, "config": {**own, "Env": variables}}).encode()
        manifest = {
            "schemaVersion": 2,
            "mediaType": _MANIFEST,
            "config": _describe(config, "container.image.v1+json"),
            "layers": [_describe(layer, "image.rootfs.diff.tar.gzip") for layer in self._layers],
        }
        blobs = zip([manifest["config"], *manifest["layers"]], [config, *self._layers], strict=True)
        self.pages |= {f"/v2/trials/blobs/{each['digest']}": blob for each, blob in blobs}
        manifest = json.dumps(manifest).encode()
        self.pages |= {f"/v2/trials/manifests/{name}": manifest for name in ("v1", digest_of(manifest))}
        return f"{self.repository}@{digest_of(manifest)}"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def _describe(blob, kind):
    return {"mediaType": _KIND + kind, "size": len(blob), "digest": digest_of(blob)}


class _Handler(BaseHTTPRequestHandler):
    timeout = 2  # the engine tries TLS first, and that greeting may hold no line's end

    def log_message(self, *_):
        pass

    def do_GET(self):
        page = self.server.pages.get(self.path)
        body = page or b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", _MANIFEST if page else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest_of(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET
