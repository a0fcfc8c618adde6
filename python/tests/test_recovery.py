"""Episodes across deaths, interrupts, threads and processes."""

import copy
import gc
import multiprocessing
import os
import pickle
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import data_equivalence
from processes import kill_server, open_sessions, python, running, wait_for

import burnish
from burnish import _client
from burnish._link import Link

LLVM = "llvm-autophase-ic-v0"
PUSH = [0.5]
FORMATS = Path(__file__).parents[2] / "testdata" / "formats"
SAMPLE = FORMATS / "0.1.0" / "python_session-v1" / "cartpole.pickle"

# Python 3.12 warns of a fork in a process that has threads, which is what is being tested.
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def begun(name=LLVM, action="-mem2reg", **options):
    env = burnish.make(name, **options)
    env.reset(seed=3)
    env.step(action)
    return env


def test_a_dead_server_is_restarted_and_the_episode_replayed():
    env = begun()
    env.steps(["-sroa", "-gvn"])
    env.step("-inline")
    env.undo()
    twin = env.fork()
    expected = twin.step("-simplifycfg")
    socket = Path(_client.default()._link().url.removeprefix("unix:"))
    dead = kill_server()
    assert data_equivalence(env.step("-simplifycfg"), expected, exact=True)
    assert _client.child_pid() != dead and not socket.parent.exists()
    assert twin.observe("IrSha1") == env.observe("IrSha1")
    for _ in range(3):
        env.undo()
    assert env.total_reward() == 0


def test_a_replay_notices_a_changed_or_missing_file(tmp_path):
    source = tmp_path / "f.c"
    source.write_text("int f(int x) { return x + 1; }")
    env = begun("llvm-v0", task=source)
    source.write_text("int f(int x) { return x + 2; }")
    kill_server()
    with pytest.raises(burnish.ReplayError, match="has changed"):
        env.step(0)
    env.reset()
    assert ", 2" in env.observe("Ir")
    source.unlink()
    kill_server()
    with pytest.raises(burnish.ReplayError, match=r"f\.c"):
        env.step(0)


def test_a_replay_checks_every_step():
    state = begun("Pendulum-v1", PUSH)._session.__getstate__()
    _, _, steps, _ = state["episode"]
    steps[0] = (((-0.25,),), steps[0][1])
    env = burnish.make("Pendulum-v1")
    env._session.__setstate__(state)
    with pytest.raises(burnish.ReplayError, match="step 1 had reward"):
        env.step(PUSH)


def test_a_call_that_always_kills_the_server(monkeypatch):
    env = begun("CartPole-v1", 0)
    call = Link.call

    def deadly(link, method, *arguments):
        if method == "Reset":
            kill_server()
        return call(link, method, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Link, "call", deadly)
        with pytest.raises(burnish.ServerDiedError, match="signal 9"):
            env.reset()
    env.step(1)
    assert env._session.actions == [0, 1]


def test_a_binary_that_does_not_start(tmp_path):
    binary = tmp_path / "burnish"
    binary.write_text("#!/bin/sh\necho no space left >&2\nexit 1\n")
    binary.chmod(0o755)
    done = python("import burnish; burnish.make('llvm-v0')", BURNISH_BINARY=str(binary))
    assert "ServerDiedError" in done.stderr and "status 1: no space left" in done.stderr


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, TimeoutError])
def test_an_interrupted_step_is_not_taken(interrupt):
    env, bystander = begun(), begun()
    handle = bystander._session._handle

    def stop(*_):
        raise interrupt

    pid = _client.child_pid()
    before = signal.signal(signal.SIGALRM, stop)
    os.kill(pid, signal.SIGSTOP)  # so that the request is sent, and not yet answered
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(interrupt):
            env.step("-gvn")
    finally:
        os.kill(pid, signal.SIGCONT)
        signal.signal(signal.SIGALRM, before)
    assert data_equivalence(env.step("-instcombine"), bystander.step("-instcombine"), exact=True)
    assert bystander._session._handle is handle and _client.child_pid() == pid


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_interrupts_at_any_moment():
    env = begun("Pendulum-v1", PUSH, max_episode_steps=-1)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    delays = random.Random(0)
    try:
        for _ in range(60):
            try:
                signal.setitimer(signal.ITIMER_REAL, delays.uniform(1e-5, 1e-3))
                env.step(PUSH)
                env.step(PUSH)
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                pass
            last = env.step(PUSH)
    finally:
        signal.signal(signal.SIGALRM, before)
    other = burnish.make("Pendulum-v1", max_episode_steps=-1)
    other.reset(seed=3)
    assert data_equivalence([other.step(a) for a in env._session.actions][-1], last, exact=True)


def test_threads_share_a_server_and_its_restart():
    def play(kills):
        env = begun("Pendulum-v1", PUSH)
        for i in range(60):
            if kills and i == 20:
                kill_server()
            observation, *_ = env.step(PUSH)
        return observation.tolist()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(play, [True] + [False] * 5)) == [play(False)] * 6
        shared = begun("Pendulum-v1", PUSH)
        list(pool.map(shared.step, [PUSH] * 59))
    assert shared.step(PUSH)[0].tolist() == play(False)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(("name", "action"), [("Pendulum-v1", PUSH), (LLVM, "-sroa")])
def test_a_copy_goes_on_alike(clone, name, action):
    env = gymnasium.make(f"burnish/{name}")
    env.reset(seed=1)
    env.step(action)
    twin = clone(env)
    expected = env.step(action), env.reset()
    env.close()
    assert data_equivalence((twin.step(action), twin.reset()), expected, exact=True)


def test_a_long_episode_can_be_pickled():
    env = begun("Pendulum-v1", PUSH, max_episode_steps=-1)
    for _ in range(1100):  # past the limit of recursion
        env.step(PUSH)
    assert len(pickle.loads(pickle.dumps(env))._session.actions) == 1101


def test_a_stored_pickle_opens_and_a_newer_one_is_refused():
    session = pickle.loads(SAMPLE.read_bytes())
    assert any(FORMATS.glob(f"*/python_session-v{session.__getstate__()['version']}"))
    assert session.actions == [0]
    assert (session.step([1]).observation == begun("CartPole-v1", 0).step(1)[0]).all()
    with pytest.raises(burnish.InputError, match="newer"):
        session.__setstate__({"version": 2})


def go_on(env):
    return env.step("-gvn"), _client.child_pid()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_continues_an_episode(method):
    env = begun()
    with multiprocessing.get_context(method).Pool(1) as pool:
        step, server = pool.apply(go_on, [env])
        with pytest.raises(burnish.ActionError):
            pool.apply(env.step, [999])
    assert server != _client.child_pid()
    assert data_equivalence(env.step("-gvn"), step, exact=True)
    wait_for(lambda: not running(server))


def test_a_forked_process_leaves_its_parents_sessions_alone():
    done = python(
        "import burnish, os, sys\n"
        "from burnish import _client\n"
        "used, closed, dropped = envs = [burnish.make('CartPole-v1') for _ in range(3)]\n"
        "for env in envs: env.reset(seed=1)\n"
        "handles, server = [env._session._handle.name for env in envs], _client.child_pid()\n"
        "if os.fork() == 0:\n"
        "    closed.close()\n"
        "    print(used.step(1)[0], flush=True)\n"
        "    del env, envs, dropped\n"
        "    sys.exit()\n"
        "assert os.wait()[1] == 0\n"
        "for env in envs: print(env.step(1)[0])\n"
        "assert handles == [env._session._handle.name for env in envs]\n"
        "assert server == _client.child_pid()\n"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert len(set(done.stdout.splitlines())) == 1 and done.stdout.count("\n") == 4


def test_the_async_vector_env():
    ours = gymnasium.make_vec(f"burnish/{LLVM}", 2)
    theirs = gymnasium.make_vec(f"burnish/{LLVM}", 2, "async")
    assert data_equivalence(ours.reset(seed=1), theirs.reset(seed=1))
    assert data_equivalence(ours.step([103, 5]), theirs.step([103, 5]))
    theirs.close()


def test_garbage_is_closed():
    gc.collect()
    before = open_sessions()
    env = begun()
    env.cycle = [env, env.fork()]
    assert open_sessions() == before + 2
    del env
    gc.collect()
    assert open_sessions() == before


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_no_process_outlives_python(ending):
    done = python(
        "import burnish, glob, os\n"
        "env = burnish.make('llvm-v0')\n"
        "env.reset()\n"
        "link = env._session._handle.link\n"
        "lists = glob.glob(f'/proc/{link.child.pid}/task/*/children')\n"
        "workers = [pid for name in lists for pid in os.read(os.open(name, 0), 999).split()]\n"
        "print(link.url[5:], link.child.pid, *map(int, workers), flush=True)\n" + ending
    )
    socket, *pids = done.stdout.split()
    assert pids and done.stderr == ""
    wait_for(lambda: not any(map(running, pids)) and not Path(socket).parent.exists())


def test_the_child_keeps_idle_sessions_and_survives_a_cleaned_tmp():
    env = begun("CartPole-v1", 0)
    link = env._session._handle.link
    assert link.about.idle_seconds == 0
    Path(link.url.removeprefix("unix:")).unlink()
    link._calls.hang_up()
    link._frames.hang_up()
    env.step(1)
    assert env._session.actions == [0, 1] and not running(link.child.pid)
