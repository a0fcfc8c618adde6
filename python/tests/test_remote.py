"""The client against servers that run by themselves."""

import contextlib
import http.server
import json
import pickle
import subprocess
import threading

import pytest
from gymnasium.utils.env_checker import data_equivalence
from processes import open_sessions, python, wait_for

import burnish
from burnish._transport import Transport, parse_address

TOKEN = "a-token-for-the-tests-of-the-client"


@pytest.fixture
def serve(binary, monkeypatch):
    monkeypatch.delenv("BURNISH_TOKEN", raising=False)

    @contextlib.contextmanager
    def start(*flags):
        with monkeypatch.context() as patch:
            patch.setenv("BURNISH_TOKEN", TOKEN)
            server = subprocess.Popen(
                [binary, "serve", "--json", *map(str, flags)],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        with server:
            try:
                yield json.loads(server.stdout.readline())["address"]
            finally:
                server.terminate()

    return start


def test_tokens_and_limits(serve, tmp_path):
    with serve("--listen", "127.0.0.1:0", "--max-sessions", 3, "--max-batch", 2) as url:
        for token in None, "wrong":
            with pytest.raises(burnish.AccessError):
                burnish.connect(url, token)
        with burnish.connect(url, TOKEN + "\n") as client:
            assert "llvm-v0" in client.envs()
            with pytest.raises(burnish.LimitError):
                burnish.VectorEnv("CartPole-v1", 4, client=client)
            envs = burnish.VectorEnv("CartPole-v1", 3, client=client)
            assert envs.reset(seed=1)[0].shape == (3, 4)
            envs.close()

            env = client.make("llvm-v0")
            (tmp_path / "f.c").write_text("int f;")
            with pytest.raises(burnish.AccessError):
                env.reset(options={"task": tmp_path / "f.c"})
            with pytest.raises(burnish.LimitError):
                env.reset(options={"task": "x" * client._link().about.max_message_bytes})
        with pytest.raises(burnish.ClosedError):
            env.reset()
        with burnish.connect(url, TOKEN) as client:
            wait_for(lambda: open_sessions(client) == 0)
        with pytest.raises(burnish.AccessError):
            burnish.connect(url)  # the token of an earlier call is not its default


def test_a_pickle_names_the_server_and_not_the_token(serve):
    with serve("--listen", "127.0.0.1:0") as url, burnish.connect(url, TOKEN) as client:
        env = client.make("CartPole-v1")
        env.reset(seed=1)
        saved = pickle.dumps(env)
        assert TOKEN.encode() not in saved
        assert data_equivalence(pickle.loads(saved).step(0), env.step(0))
        script = (
            "import burnish, pickle\n"
            f"pickle.loads({saved!r}).step(0)\n"
            "burnish.make('CartPole-v1').reset()\n"
        )
        done = python(script, BURNISH_TOKEN=TOKEN, BURNISH_SERVER=url, BURNISH_BINARY="/missing")
        assert (done.returncode, done.stderr) == (0, "")


def test_an_expired_session_and_a_server_that_comes_back(serve, tmp_path_factory):
    flags = "--listen", f"unix:{tmp_path_factory.mktemp('s')}/s", "--idle", "200ms"
    with serve(*flags) as url:
        client = burnish.connect(url)
        env, local = client.make("CartPole-v1"), burnish.make("CartPole-v1")
        assert data_equivalence(env.reset(seed=2), local.reset(seed=2))
        wait_for(lambda: open_sessions(client) == 0)
        assert data_equivalence(env.step(1), local.step(1))
    with pytest.raises(burnish.ServerDiedError, match="cannot reach"):
        env.step(0)
    with serve(*flags):
        assert data_equivalence(env.step(0), local.step(0))


def test_tls(serve, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    with serve("--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key) as url:
        with pytest.raises(burnish.AccessError, match="not trusted"):
            burnish.connect(url, TOKEN)
        with pytest.raises(burnish.InputError, match="PEM"):
            burnish.connect(url, TOKEN, ca_file=key)
        with pytest.raises(burnish.ServerError):
            burnish.connect(url.replace("https", "http"), TOKEN)
        with burnish.connect(url, TOKEN, ca_file=certificate) as client:
            assert "define" in client.make("llvm-ir-ic-v0").reset()[0]


@pytest.mark.parametrize(
    "url", ["", "localhost:80", "ftp://localhost", "http://localhost:x", "http://host.invalid"]
)
def test_a_bad_address(url):
    with pytest.raises(burnish.InputError):
        parse_address(url)


class Page(http.server.BaseHTTPRequestHandler):
    """Answers in chunks, as a proxy may."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(b"3\r\nan \r\na;x=y\r\nother page\r\n0\r\nTrailer: 1\r\n\r\n")

    def log_message(self, *_):
        pass


def test_another_kind_of_server():
    with http.server.HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            assert Transport(parse_address(url)).post(b"/", b"").body == b"an other page"
            with pytest.raises(burnish.ServerError, match="does not answer as a burnish server"):
                burnish.connect(url)
        finally:
            server.shutdown()
