"""An admission webhook that starts when told to: webhook.py PORT CERTIFICATE KEY

It refuses connections until it has read a line. It denies what is named `forbidden`.
"""

import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Review(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        is_allowed = request["name"] != "forbidden"
        review["response"] = {
            "uid": request["uid"],
            "allowed": is_allowed,
            "status": {"message": "not that name"},
        }
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sys.argv[2], sys.argv[3])
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Review, bind_and_activate=False)
    server.server_bind()
    print("bound", flush=True)
    sys.stdin.readline()
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.server_activate()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()
