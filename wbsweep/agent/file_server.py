"""The `webhost` service: the trials' folders as static files."""

from __future__ import annotations

import functools
import os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        """Trials' folders link to what `link` names, such as .env, and that is not to be served."""
        found, root = super().translate_path(path), os.path.realpath(self.directory)
        return found if f"{os.path.realpath(found)}/".startswith(f"{root}/") else ""


def serve(folder: str, address: str, port: int) -> None:
    ThreadingHTTPServer((address, port), functools.partial(_Handler, directory=folder)).serve_forever()
