"""Real gRPC and HTTP servers on loopback, with a log of the calls that they get."""

import http.server
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import grpc
from program import preload


class Call(NamedTuple):
    at: float  # time.monotonic()
    service: str
    method: str  # for HTTP, the path
    request: bytes


class HttpRequest(NamedTuple):
    path: str
    fields: dict  # of the query string and of a posted form
    headers: dict
    body: str
    method: str


def reserve_port():
    """A socket that keeps a port from other tests. Connections are refused until a gRPC server shares it."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return holder


class Ports:
    """Lets tputop look for its sources: well-known ports lead to the test's servers, or are refused."""

    def __init__(self, folder):
        self.log, self.refusing = folder / "ports.log", reserve_port()
        self.log.touch()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.refusing.close()

    def env(self, routes=None):
        pairs = (routes or {}) | {"*": self.refusing.getsockname()[1]}
        spelled = "".join(f" {known}={port}" for known, port in pairs.items())
        return preload("ports") | {"PORTS_LOG": str(self.log), "PORTS_ROUTES": spelled}

    def called(self):
        return set(map(int, self.log.read_text().split()))


def serve_grpc(service, addresses, methods, behaviour, calls):
    """`behaviour()` gives ok, hang, garbage, or error with an optional text: "error:TEXT"."""

    def answer(method, request, context):
        calls.append(Call(time.monotonic(), service, method.split("/")[-1], request))
        while behaviour() == "hang" and context.is_active():
            time.sleep(0.1)
        if behaviour().startswith("error"):
            context.abort(grpc.StatusCode.INTERNAL, behaviour()[len("error:") :] or "device is resetting")
        if behaviour() == "garbage":
            return random.Random(len(calls)).randbytes(200)
        if method not in methods:
            context.abort(grpc.StatusCode.UNIMPLEMENTED, "")
        return methods[method](request, context)

    class Handler(grpc.GenericRpcHandler):
        def service(self, call):
            return grpc.unary_unary_rpc_method_handler(lambda request, context: answer(call.method, request, context))

    server = grpc.server(ThreadPoolExecutor(32), handlers=[Handler()])
    for address in addresses:
        server.add_insecure_port(address)
    server.start()
    return server


class WebServer(http.server.ThreadingHTTPServer):
    """`respond(request)` gives a body, (status, body), (status, body, headers), or None to hang. A context manager."""

    block_on_close = False

    def __init__(self, respond, port=0, tls=None):
        super().__init__(("127.0.0.1", port), WebHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.respond, self.requests, self.closing = respond, [], threading.Event()
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of many tests."""

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class WebHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = HttpRequest(
            url.path, dict(parse_qsl(url.query) + parse_qsl(form)), dict(self.headers), form, self.command
        )
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply is None:
            self.server.closing.wait()
            return
        status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | dict(*headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
