"""Puts a sandbox's cluster out of direct reach: detour.py AWS_URL CERTIFICATE KEY

Writes its own address to `detour-address`. It is both an EKS endpoint and an HTTPS proxy. As the
first, it gives the cluster's address as a closed port on loopback. Once it has read a line, it gives
a name that only the proxy can reach.
"""

import base64
import http.client
import json
import select
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

AWS, CERTIFICATE, KEY = sys.argv[1:]
closed = socket.socket()
closed.bind(("127.0.0.1", 0))
NAME = f"cluster.localhost:{closed.getsockname()[1]}"
state = {"told": f"https://127.0.0.1:{closed.getsockname()[1]}"}


class Detour(BaseHTTPRequestHandler):
    def relay(self) -> None:
        aws = http.client.HTTPConnection(urlsplit(AWS).netloc)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        aws.request(self.command, self.path, sent, dict(self.headers))
        reply = aws.getresponse()
        body = json.loads(reply.read())
        if (cluster := body.get("cluster", {})).get("endpoint"):
            state.update(real=cluster["endpoint"], authority=cluster["certificateAuthority"]["data"])
            cluster["endpoint"] = state["told"]
            cluster["certificateAuthority"]["data"] = base64.b64encode(
                Path(CERTIFICATE).read_bytes()
            ).decode()
        self.send_response(reply.status)
        if error := reply.getheader("x-amzn-ErrorType"):
            self.send_header("x-amzn-ErrorType", error)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_DELETE = relay

    def do_CONNECT(self) -> None:
        self.send_response(200 if self.path == NAME else 403)
        self.end_headers()
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(CERTIFICATE, KEY)
        calling = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        calling.load_verify_locations(cadata=base64.b64decode(state["authority"]).decode())
        real = socket.create_connection(("127.0.0.1", urlsplit(state["real"]).port or 0))
        near = serving.wrap_socket(self.connection, server_side=True)
        far = calling.wrap_socket(real, server_hostname="127.0.0.1")
        while True:
            for source in select.select([near, far], [], [])[0]:
                if not (data := source.recv(1 << 16)):
                    return
                (far if source is near else near).sendall(data)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Detour)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Path("detour-address").write_text(f"http://127.0.0.1:{server.server_port}")
    print("listening", flush=True)
    sys.stdin.readline()
    state["told"] = f"https://{NAME}"
    print("renamed", flush=True)
    sys.stdin.read()
