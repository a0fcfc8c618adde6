import os
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest
from onnx import helper, numpy_helper

import burnish
from burnish import _model_proto

SOURCE = "static int sq(int x) { return x * x; }\nint f(int a) { return sq(a) + sq(a + STEP); }\n"


def two_products(size=64):
    random = np.random.default_rng(0)
    weights = [numpy_helper.from_array(random.random((size, size), np.float32), n) for n in "ab"]
    nodes = [helper.make_node("MatMul", ["file", "a"], ["h"])]
    nodes.append(helper.make_node("MatMul", ["h", "b"], ["y"]))
    x, y = (helper.make_tensor_value_info(n, 1, ["rows", size]) for n in ("file", "y"))
    graph = helper.make_graph(nodes, "products", [x], [y], weights)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])


def outputs(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"file": x})[0]


def commands():
    return [p for p in psutil.Process().children() if "optimize" in p.cmdline()]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_model_in_memory_gives_one_back_and_stays_as_it_was(tmp_path):
    model, x, seen = two_products(), np.ones((3, 64), np.float32), []
    before = model.SerializeToString()
    result = burnish.optimize(
        model,
        budget=1,
        shapes={"file": [(8, 64), (2, 64)]},
        inputs={"file": x},
        progress=seen.append,
    )
    assert model.SerializeToString() == before
    np.testing.assert_allclose(outputs(result.model, x), outputs(model, x), rtol=1e-3)
    assert result.path is None and not list(tmp_path.iterdir())
    assert "8x64" in str(result.evidence["sizes"])
    assert str(result).startswith("model.onnx")
    assert seen and all(0 <= p.done <= 1 and p.stage for p in seen)


def test_weights_past_the_limit_of_protobuf_go_in_a_data_file(tmp_path, monkeypatch):
    monkeypatch.setattr(_model_proto, "_MOST_INLINE_BYTES", 2000)
    model = two_products()
    before = model.SerializeToString()
    _model_proto.save(model, tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 2000 and model.SerializeToString() == before
    loaded = onnx.load(tmp_path / "m.onnx")
    for tensor in loaded.graph.initializer:
        tensor.ClearField("data_location")
    assert loaded == model


def test_weights_that_were_not_loaded_are_asked_for():
    onnx.save(two_products(), "m.onnx", save_as_external_data=True)
    with pytest.raises(burnish.InputError, match="'a' is in an external file"):
        burnish.optimize(onnx.load("m.onnx", load_external_data=False))


def test_a_c_file_gives_an_object(tmp_path, capsys):
    (tmp_path / "-a b.c").write_text(SOURCE)
    result = burnish.optimize("-a b.c", flags="-DSTEP='(1 + 2)'", evals=2, progress=True)
    assert result.path == tmp_path / "-a b.opt.o" and result.path.read_bytes()[:4] == b"\x7fELF"
    assert result.relative_size <= 1 and result.speedup is None
    assert capsys.readouterr().err.startswith("\r")
    with pytest.raises(burnish.InputError, match="object file"):
        _ = result.model
    with pytest.raises(burnish.InputError, match="undeclared identifier 'STEP'"):
        burnish.optimize(tmp_path / "-a b.c")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("none.onnx", {}, "^none.onnx: "),
        (onnx.ModelProto(), {}, "^the model: "),
        (b"bytes", {}, "was given bytes"),
        ("a\0b", {}, "NUL"),
        ("zoo:shufflenetv2", {"budget": -1}, "^invalid argument .* give a time"),
        ("zoo:shufflenetv2", {"rules": "absent.rules"}, "absent.rules: the rules cannot be read"),
        ("zoo:shufflenetv2", {"shapes": {"x": 3}}, "a shape is a sequence"),
        ("zoo:shufflenetv2", {"inputs": {"x": object()}}, "no array of numbers"),
    ],
)
def test_bad_input_is_an_input_error(source, options, message, tmp_path):
    with pytest.raises(burnish.InputError, match=message):
        burnish.optimize(source, **options)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_returns_the_best_so_far(tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)
    pressed = []

    def press_once(_):
        if (tmp_path / "checking").exists() and not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)

    # Once the empty file has failed, each check takes long enough to be interrupted.
    check = 'test -s "$1" && touch checking && sleep 0.6'
    result = burnish.optimize("a.c", flags=["-DSTEP=1"], check=check, progress=press_once)
    assert result.interrupted and result.path.exists() and not commands()


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_second_ctrl_c_or_an_exception_stops_at_once(tmp_path, error):
    (tmp_path / "a.c").write_text(SOURCE)

    def fail(_):
        raise error

    with pytest.raises(error):
        burnish.optimize("a.c", flags=["-DSTEP=1"], check="sleep 2", progress=fail)
    assert not commands() and [p.name for p in tmp_path.iterdir()] == ["a.c"]


def test_the_command_ends_when_python_is_killed(tmp_path):
    script = (
        "import burnish; burnish.train('ppo', 'CartPole-v1', steps=1e9, threads=1,"
        " progress=lambda _: print(flush=True))"
    )
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], stdout=-1, env=variables) as python:
        python.stdout.readline()
        (command,) = psutil.Process(python.pid).children()
        python.kill()
    deadline = time.monotonic() + 30
    try:
        while command.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, command.kill()
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        pass


def test_python_m_burnish_is_the_command(monkeypatch):
    run = [sys.executable, "-m", "burnish"]
    assert subprocess.check_output([*run, "version"]).startswith(b"burnish ")
    monkeypatch.setenv("BURNISH_BINARY", "nowhere")
    with pytest.raises(burnish.InputError, match="BURNISH_BINARY is 'nowhere'"):
        burnish.optimize("a.onnx")
