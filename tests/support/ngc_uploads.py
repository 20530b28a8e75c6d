"""The stand-in's gRPC service for uploads: `python ngc_uploads.py FOLDER`, in the Python that has the client.

It appends to a file that exists, which is the worst that the real service may do. While FOLDER holds a file
named `cut`, the next upload whose name contains that file's text is cut off half way.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from ngcbase.transfer.grpc.proto_py import upload_pb2, upload_pb2_grpc

STARTED, FINISHED, FAILED = 1, 3, 4
FOLDER = Path(sys.argv[1])


class Uploads(upload_pb2_grpc.DataSetServiceServicer):
    def Put(self, requests, context):
        name = next(requests).key.key.lstrip("/")
        yield upload_pb2.PutResponse(status=STARTED)
        content = b"".join(request.chunk.data for request in requests)
        cut = FOLDER / "cut"
        if is_cut := cut.exists() and cut.read_text() in name:
            cut.unlink()
        path = FOLDER / "workspace" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content[: len(content) // 2] if is_cut else content)
        with (FOLDER / "uploads.txt").open("a") as file:
            print(name, file=file)
        yield upload_pb2.PutResponse(status=FAILED if is_cut else FINISHED)


server = grpc.server(ThreadPoolExecutor(4))
upload_pb2_grpc.add_DataSetServiceServicer_to_server(Uploads(), server)
pair = (FOLDER / "key.pem").read_bytes(), (FOLDER / "cert.pem").read_bytes()
port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
server.start()
print(port, flush=True)
sys.stdin.read()  # until the test ends, however it does
