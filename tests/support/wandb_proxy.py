"""A proxy that leads every request to one stand-in server, and a certificate for that server."""

import socket
import socketserver
import subprocess
import threading

HOST = "wandb.test"  # a name that only the proxy knows


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behind = server.server_address
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.heads = []  # the first request of each connection
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        head = b""
        while b"\r\n\r\n" not in head and (more := self.request.recv(65536)):
            head += more
        self.server.heads.append(head.partition(b"\r\n\r\n")[0].decode())
        with socket.create_connection(self.server.behind) as behind:
            if head.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                behind.sendall(head)
            threading.Thread(target=_copy, args=(behind, self.request), daemon=True).start()
            _copy(self.request, behind)


def _copy(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    except OSError:
        pass


def make_certificate(folder):
    """A file that holds both the certificate and its key."""
    path = folder / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST},IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-keyout", path, "-out", path], check=True, capture_output=True)
    return str(path)
