"""What HTTP itself asks of a server: preferences, encodings, methods, and an end to waiting."""

import gzip
import json
import socket
import threading

import pytest
import uvicorn
from starlette.responses import Response

from service.http.protocol import BoundedProtocol
from tests.running import eventually
from tests.service.calls import CSV, problem, quick

GZIP = {"Content-Encoding": "gzip"}
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("prefer", [["respond-async, wait=120"], ["wait=120", "respond-async"]])
def test_a_job_is_waited_for_if_both_are_preferred(client, prefer):
    answer = client.post("/v1/weights", json=quick(), headers=[("Prefer", line) for line in prefer])
    assert answer.status_code == 200
    for each in (answer, client.get(answer.headers["content-location"])):
        assert each.headers["vary"] == "Accept, Prefer"


def test_what_is_quoted_is_no_preference(client):
    answer = client.post("/v1/weights", json=quick(), headers={"Prefer": 'note="a, respond-async, b"'})
    assert answer.status_code == 200


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/v1/datasets", "GET, HEAD, POST"),
        ("/v1/datasets/any", "DELETE, GET, HEAD"),
        ("/v1/jobs/any", "DELETE, GET, HEAD"),
        ("/v1/jobs/any/cancel", "POST"),
        ("/static/docs/favicon.png", "GET, HEAD"),
    ],
)
def test_allow_names_every_method(client, path, allowed):
    answer = client.put(path)
    assert (answer.status_code, answer.headers["allow"]) == (405, allowed)


def test_any_body_may_be_gzipped(client):
    form = client.build_request("POST", "/", files={"files": CSV})
    for query, body, kind in [
        ("", json.dumps(quick()).encode(), JSON),
        ("", json.dumps(quick()).encode(), {}),
        ("?strategy=min", CSV, {}),
        ("?strategy=min", form.read(), {"Content-Type": form.headers["content-type"]}),
    ]:
        plain = client.post(f"/v1/weights{query}", content=body, headers=kind)
        packed = client.post(f"/v1/weights{query}", content=gzip.compress(body), headers=kind | GZIP)
        assert (packed.status_code, packed.content) == (200, plain.content)


def test_a_damaged_or_unknown_encoding_is_named(client):
    packed = gzip.compress(json.dumps(quick()).encode())
    problem(client.post("/v1/weights", content=packed[:-9], headers=JSON | GZIP), 422, "unreadable_file")
    answer = client.post("/v1/weights", content=packed, headers={"Content-Encoding": "br"})
    problem(answer, 415, "unsupported_encoding")
    assert answer.headers["accept-encoding"] == "gzip"


def test_a_last_slash_is_answered_and_never_redirected(client):
    assert client.post("/v1/weights/", json=quick()).status_code == 200
    problem(client.get("/static/docs"), 404, "not_found")


@pytest.fixture(scope="module")
def impatient():
    """The address of a server with our protocol, which waits a moment for headers and answers without reading."""

    class Impatient(BoundedProtocol):
        head_seconds = 0.2

    config = uvicorn.Config(
        Response(), http=Impatient, lifespan="off", log_config=None, timeout_keep_alive=600
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize(
    ("start", "trickle"),
    [
        (b"", b""),
        (b"GET / HTTP/1.1\r\nX: ", b"x"),
        (b"GET / HTTP/1.1\r\nHost: x\r\n\r\nGET / HTTP/1.1\r\nX: ", b"x"),
        (b"GET / HTTP/1.1\r\nHost: x\r\n\r\n", b"\r\n"),
        (b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n", b"x"),
    ],
)
def test_a_request_that_never_finishes_is_cut_off(impatient, start, trickle):
    def is_closed():
        try:
            connection.sendall(trickle)
            return connection.recv(4096) == b""
        except TimeoutError:
            return False
        except ConnectionError:
            return True

    with socket.create_connection(impatient, timeout=0.01) as connection:
        connection.sendall(start)
        eventually(is_closed, 20)


def test_a_part_stays_bytes_and_keeps_its_file_name_if_it_has_one(client):
    prices = gzip.compress(b"date,close\n2024-01-31,10\n2024-02-29,11\n2024-03-31,12\n")
    for name, asset in [(None, "close"), ("Société.csv.gz", "Société")]:
        answer = client.post("/v1/datasets?kind=prices", files={"files": (name, prices)})
        assert answer.json().get("assets") == [asset], answer.text
