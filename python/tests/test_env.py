"""Environments as a user of Gymnasium meets them."""

import copy
import json
import pickle
import subprocess
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from processes import python

import burnish
from burnish import _client, _options, _registry, _view, errors

LLVM = "llvm-autophase-ic-v0"
SOURCE = "int twice(int x) { int y = x; return y + y; }\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A small model in which two rules have a site."""
    import onnx

    path = tmp_path_factory.mktemp("model") / "small.onnx"
    graph = onnx.parser.parse_graph("small (float[1,3,16,16] x) => (float[1,5,16,16] y) {}")
    random = np.random.default_rng(0)
    for name, shape in ("a", (5, 3, 1, 1)), ("b", (5, 5, 1, 1)), ("c", (5, 5, 1, 1)):
        weights = random.standard_normal(shape, np.float32)
        graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    for operator, inputs, output in [
        ("Conv", "xa", "p"),
        ("Relu", "p", "q"),
        ("Conv", "qb", "r"),
        ("Conv", "qc", "s"),
        ("Mul", "rs", "y"),
    ]:
        graph.node.append(onnx.helper.make_node(operator, list(inputs), [output]))
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def test_the_registry_is_the_binarys(binary):
    listed = subprocess.run([binary, "envs", "--json"], capture_output=True, check=True).stdout
    assert all(json.dumps(name).encode() in listed for name in _registry.STEP_LIMITS)
    limits = {}
    for entry in _client.default()._link().about.environments:
        defaults = {option.name: option.default_value for option in entry.options}
        limits[entry.name] = entry.step_limit or int(defaults["max-steps"])
        with burnish.make(entry.name) as env:
            registered = gymnasium.spec(f"burnish/{entry.name}")
            assert registered.nondeterministic == env.spec.nondeterministic
    assert limits == _registry.STEP_LIMITS


def test_importing_registers_and_starts_nothing():
    done = python(
        "import sys, gymnasium\n"
        "gymnasium.spec('CartPole-v1')\n"
        "import burnish\n"
        "assert 'burnish/llvm-v0' in gymnasium.registry\n"
        "assert gymnasium.spec('CartPole-v1').entry_point.startswith('gymnasium.')\n"
        "assert not {'burnish._client', 'google.protobuf', 'onnx'} & sys.modules.keys()\n",
        BURNISH_BINARY="/missing",
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", _registry.STEP_LIMITS)
def test_check_env(name):
    with gymnasium.make(f"burnish:burnish/{name}") as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        # Advice on spaces that are as they must be.
        warnings.filterwarnings("ignore", ".*(infinity|symmetric and normalized)")
        check_env(env.unwrapped)


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1", "Pendulum-v1"])
def test_control_tasks_agree_with_gymnasiums_own(name):
    ours, theirs = gymnasium.make(f"burnish/{name}"), gymnasium.make(name)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    np.testing.assert_allclose(ours.reset(seed=7)[0], theirs.reset(seed=7)[0], atol=1e-6)
    action = ours.action_space.sample()
    np.testing.assert_allclose(ours.step(action)[0], theirs.step(action)[0], atol=1e-5)


def length(env, action, most=400):
    env.reset(seed=0)
    return next((n for n in range(1, most) if env.step(action)[3]), None)


def test_step_limits():
    push = np.zeros(1, np.float32)
    assert length(burnish.make("llvm-v0"), "-dce") == 45
    assert length(gymnasium.make("burnish/llvm-v0", max_episode_steps=3), "-dce") == 3
    assert length(burnish.make("llvm-v0", max_episode_steps=-1), "-dce", 60) is None
    assert length(burnish.make("Pendulum-v1", max_steps=7), push) == 7
    assert length(burnish.make("Pendulum-v1", max_episode_steps=230), push) == 230
    assert length(gymnasium.make("burnish/Pendulum-v1", max_episode_steps=230), push) == 230


def test_steps_undo_and_fork():
    env = burnish.make(LLVM, max_episode_steps=2)
    first, _ = env.reset()
    twin = env.fork()
    _, one, *_ = env.step("-mem2reg")
    last, two, _, truncated, _ = env.step(env.action_names.index("-simplifycfg"))
    assert one > 0 and truncated
    assert env.total_reward() == pytest.approx(one + two)

    observation, reward, *_ = twin.steps(["-mem2reg", "-simplifycfg"])
    assert (observation == last).all() and reward == pytest.approx(one + two)
    assert (twin.undo()[0] == first).all()
    with pytest.raises(burnish.NoUndoError):
        twin.undo()
    env.close()
    assert not twin.step("-mem2reg")[3]


@pytest.mark.filterwarnings("ignore:.*Casting input")  # by Sequence, of its own elements
def test_every_observation_is_in_its_space():
    env = burnish.make("llvm-v0")
    env.reset()
    for name, space in env._session.spec.observations.items():
        if "Size" not in name:  # each would start clang, and is one more scalar
            assert _view._wrap_scalars(env.observe(name)) in _view.gymnasium_space(space), name
    assert env.observe("InstCountDict")["TotalInstsCount"] == env.observe("IrInstructionCount")
    assert env.observe("Bitcode").startswith(b"BC")


def test_a_graph_has_pytorch_geometrics_layout():
    env = burnish.make("llvm-v0", observation="Programl")
    graph, _ = env.reset()
    nodes, edges = len(graph["node_type"]), len(graph["edge_type"])
    assert graph["x"].shape == (nodes, 2) and graph["edge_index"].shape == (2, edges)
    assert graph["edge_index"].dtype == np.int64 and graph["edge_index"].max() < nodes
    assert all(a.flags.writeable and a.flags.c_contiguous for a in graph.values())
    assert pickle.loads(pickle.dumps(graph)).node_text == graph.node_text
    assert len(graph.node_text) == nodes
    assert (
        graph in env.observation_space and env.observation_space.sample() in env.observation_space
    )
    graph["edge_index"][0, 0] = nodes
    assert graph not in env.observation_space


def test_rules_and_sites(model):
    env = burnish.make("onnx-v0", task=model, locations=4)
    flat = burnish.make("onnx-v0", task=model, locations=4, flat_actions=True)
    graph, info = env.reset()
    _, flat_info = flat.reset()
    rules = len(env.action_names)
    assert env.action_space == spaces.MultiDiscrete([rules, 4])
    assert flat.action_space == spaces.Discrete(rules * 4)
    assert env.action_masks().tolist() == [*info["action_mask"], True, True, True, True]
    assert flat.action_masks().tolist() == flat_info["action_mask"].tolist()

    sites = {index * 4 + location for index, location in graph["site_action"]}
    stops = set(range((rules - 1) * 4, rules * 4))
    assert sites and set(np.flatnonzero(flat.action_masks())) == sites | stops
    assert all(flat.sample_action() in sites | stops for _ in range(50))
    assert len(graph.site_moves) == len(sites)

    index, location = graph["site_action"][0]
    assert env.step([index, info["locations"][index]])[4]["illegal"]
    assert not env.step(np.array([index, location]))[4]["illegal"]
    assert not flat.step(index * 4 + location)[4]["illegal"]
    assert env.observe("recipe") == flat.observe("recipe")
    assert pickle.loads(pickle.dumps(env)).observe("recipe") == env.observe("recipe")
    assert env.step("no-op")[2]


def test_paths_follow_the_working_directory(tmp_path, monkeypatch):
    env = burnish.make(LLVM, render_mode="ansi")
    (tmp_path / "my größe.c").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    env.reset(options={"task": "my größe.c"})
    assert "@twice" in env.render()
    (tmp_path / "named.c").write_text(SOURCE.replace("twice", "NAME"))
    other = burnish.make(LLVM, task=tmp_path / "named.c", flags=["-DNAME=other", "-DX=a b"])
    other.reset()
    assert "@other" in other.observe("Ir")


def test_a_folder_does_not_hide_the_dataset_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "builtin-v0", "mine-v0":
        (tmp_path / name).mkdir()
        (tmp_path / name / "f.c").write_text(SOURCE)
    env = burnish.make("llvm-v0", task="builtin-v0")
    for task in None, "builtin-v0":
        assert env.reset(seed=1, options={"task": task})[1]["task"].startswith("benchmark://")
    for task in "./builtin-v0", "mine-v0":
        assert env.reset(seed=1, options={"task": task})[1]["task"].endswith("-v0/f.c")


def test_an_option_is_sent_under_its_declared_name():
    texts = _options.spell("sudoku-v0", {"board_size": 9, "max_steps": 2})
    sent = _options.as_declared(texts, ["board_size", "max-steps"])
    assert sent == {"board_size": "9", "max-steps": "2"}


def test_render_a_game():
    env = burnish.make("catch-v0", render_mode="rgb_array")
    observation, _ = env.reset(seed=1)
    assert (env.render().any(2) == observation.any(2)).all()


def test_an_environment_with_no_picture_can_be_made_as_stable_baselines_does():
    env = gymnasium.make("burnish/CartPole-v1", render_mode="rgb_array")
    env.reset()
    with pytest.raises(burnish.UnsupportedError, match="no picture"):
        env.render()


@pytest.mark.parametrize(
    ("name", "options", "error", "words"),
    [
        ("llvm-v1", {}, gymnasium.error.NameNotFound, "llvm-v0"),
        (LLVM, {"pas_limit": "1s"}, burnish.OptionError, "pass-limit"),
        (LLVM, {"runs": "many"}, burnish.OptionError, "runs"),
        (LLVM, {"observation": "Autofase"}, burnish.OptionError, "Autophase"),
        (LLVM, {"flags": "\udcff"}, burnish.OptionError, "UTF-8"),
        (LLVM, {"render_mode": "film"}, burnish.OptionError, "ansi"),
        (LLVM, {"max_episode_steps": 0}, burnish.OptionError, "positive"),
    ],
)
def test_a_bad_make(name, options, error, words):
    with pytest.raises(error, match=words):
        burnish.make(name, **options)


def test_bad_calls_change_nothing():
    env, other = burnish.make(LLVM), burnish.make(LLVM)
    for call in lambda: env.step(0), env.undo, env.action_masks, lambda: env.observe("Ir"):
        with pytest.raises(gymnasium.error.ResetNeeded):
            call()
    env.reset()
    other.reset()
    for action in 124, -1, 2**70, 1.5, None, "-mem2rag", [1, 2], np.arange(3):
        with pytest.raises(burnish.ActionError):
            env.step(action)
    with pytest.raises(burnish.ActionError):
        env.steps(["-sroa", 999])
    for task in "benchmark://builtin-v0/nothing", "missing.c", 3:
        with pytest.raises(burnish.TaskError):
            env.reset(options={"task": task})
    for call in (
        lambda: env.reset(options={"benchmark": "x"}),
        lambda: env.reset(seed=-1),
        lambda: env.observe("Nothing"),
        lambda: env.total_reward("Nothing"),
    ):
        with pytest.raises(burnish.OptionError):
            call()
    assert data_equivalence(env.step("-sroa"), other.step("-sroa"))
    env.close()
    env.close()
    for call in env.reset, lambda: env.step(0), lambda: copy.deepcopy(env).step(0):
        with pytest.raises(burnish.ClosedError):
            call()
    other.step("-gvn")


def test_bad_calls_on_a_small_task():
    env = burnish.make("Pendulum-v1", max_steps=1)
    env.reset()
    for action in [3.0], [np.nan], [1e300], [0, 0], "left", None:
        with pytest.raises(burnish.ActionError):
            env.step(action)
    env.step([2])
    with pytest.raises(burnish.ResetNeededError, match="has ended"):
        env.step([0])
    for call in env.undo, env.action_masks:
        with pytest.raises(burnish.UnsupportedError):
            call()


@pytest.mark.parametrize("name", errors.__all__)
def test_errors_can_be_pickled(name):
    error = pickle.loads(pickle.dumps(getattr(burnish, name)("the cause")))
    assert (type(error).__name__, str(error)) == (name, "the cause")
    assert isinstance(error, burnish.Error)
