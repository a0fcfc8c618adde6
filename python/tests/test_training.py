import multiprocessing
import os
import signal

import numpy as np
import onnx
import pytest

import burnish
from burnish import _client

TINY = {"steps": 64, "threads": 1}


@pytest.fixture(scope="module")
def dqn():
    return burnish.train("dqn", "CartPole-v1", hidden=(16, 8), **TINY).policy


@pytest.fixture(scope="module")
def ppo():
    return burnish.train("ppo", "burnish/CartPole-v1", **TINY).policy


@pytest.fixture(scope="module")
def states():
    return np.random.default_rng(0).normal(size=(1500, 4))


def test_train_writes_only_what_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = burnish.train("ppo", "CartPole-v1", learning_rate=1e-5, hidden=[8, 8], **TINY)
    assert not list(tmp_path.iterdir()) and not result.interrupted
    assert str(result).startswith("ppo on CartPole-v1") and "policy." not in str(result)
    assert result.metrics[-1]["step"] == result.steps >= 64
    assert float(result.policy.settings["learning-rate"]) == 1e-5
    assert result.policy.settings["hidden"] == "8,8"
    burnish.train("ppo", "CartPole-v1", start_from=result.policy, output="p.safetensors", **TINY)
    assert len(list(tmp_path.glob("p.*"))) == 3
    assert burnish.load_policy("p.safetensors").settings["hidden"] == "8,8"


def test_ctrl_c_returns_the_policy_so_far_and_the_run_can_go_on(tmp_path):
    pressed, reached = [], 0

    def press_once(progress):
        if progress.stage == "training" and round(progress.done * 1e9) > reached and not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)

    run = {"steps": 1e9, "threads": 1, "output": tmp_path / "p.safetensors", "progress": press_once}
    first = burnish.train("ppo", "CartPole-v1", **run)
    assert first.interrupted and first.policy.predict([0, 0, 0, 0]) in (0, 1)
    pressed, reached = [], first.steps
    assert burnish.train("ppo", "CartPole-v1", resume=True, **run).steps > first.steps


@pytest.mark.parametrize(
    ("algorithm", "env", "more", "message"),
    [
        ("ppo", "CartPole-v1", {"learning_rat": 1}, "nearest is .learning-rate"),
        ("ppp", "CartPole-v1", {}, "ppp"),
        ("ppo", "CartPol-v1", {}, "CartPole-v1"),
        ("ppo", object(), {}, "give a name"),
        ("dqn", None, {"data": [1]}, "holds int"),
        ("ppo", "CartPole-v1", {"sweep": "seed=1,2"}, "train makes one policy"),
        ("ppo", "CartPole-v1", {"cluster_credentials": "absent.toml"}, "absent.toml"),
    ],
)
def test_a_bad_call_of_train_is_an_input_error(algorithm, env, more, message):
    with pytest.raises(burnish.InputError, match=message):
        burnish.train(algorithm, env, steps=1, **more)


@pytest.mark.parametrize(
    ("algorithm", "env"),
    [("c51", "CartPole-v1"), ("dqn", "cliffwalk-v0"), ("dqn", "catch-v0"), ("sac", "Pendulum-v1")],
)
def test_predict_takes_the_actions_that_collect_took(algorithm, env, tmp_path):
    policy = burnish.train(algorithm, env, steps=8, threads=1).policy
    burnish.collect(env, tmp_path, episodes=1, episode_steps=30, policy=policy)
    (episode,) = burnish.datasets.load(tmp_path)
    observations = episode.observations[:-1]
    np.testing.assert_allclose(policy.predict(observations), episode.actions, atol=1e-6)
    assert policy.action_space.contains(policy.predict(observations[0]))
    values = policy.q_values(observations)
    if algorithm == "sac":
        assert values.shape == (30,) and policy.q_values(observations[0]).shape == ()
        np.testing.assert_allclose(policy.q_values(observations, actions=episode.actions), values)
        assert (policy.q_values(observations, actions=episode.actions + 1) != values).all()
    else:
        assert values.argmax(axis=1).tolist() == episode.actions.tolist()


def two_branches():
    """Returns a model in which the same rules match twice."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17]>
        branches (float[1, 3, 8, 8] x) => (float[1, 3, 7, 7] y, float[1, 3, 7, 7] z) {
            a = Conv(x, v)  b = Relu(a)  y = MaxPool<kernel_shape = [2, 2]>(b)
            c = Conv(x, w)  d = Relu(c)  z = MaxPool<kernel_shape = [2, 2]>(d)
        }""")
    for seed, name in enumerate("vw"):
        weights = np.random.default_rng(seed).random((3, 3, 1, 1), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return model


def test_graphs_and_locations_give_the_actions_that_collect_took(tmp_path):
    onnx.save(two_branches(), model := tmp_path / "model.onnx")
    where = {"tasks": [model], "episode_steps": 3}
    burnish.collect("onnx-v0", tmp_path / "random", episodes=2, **where)
    policy = burnish.train("dqn", data=tmp_path / "random", steps=1).policy
    burnish.collect("onnx-v0", tmp_path / "own", episodes=1, policy=policy, **where)
    (episode,) = burnish.datasets.load(tmp_path / "own")
    graphs, counts = episode.observations[:-1], episode.infos["location_counts"][:-1]
    assert policy.predict(graphs, locations=counts).tolist() == episode.actions.tolist()
    legal = np.isfinite(policy.q_values(graphs, locations=counts))
    assert legal.sum(axis=2).tolist() == counts.tolist() and counts.max() > 1
    with pytest.raises(burnish.InputError, match="give locations="):
        policy.predict(graphs, counts > 0)

    policy.save(tmp_path / "policy")
    with burnish.make("onnx-v0", flat_actions=True) as env:
        graph, _ = env.reset(options={"task": str(model)})
        action = burnish.load_policy(tmp_path / "policy", env).predict(graph, env.action_masks())
    assert divmod(action, legal.shape[2]) == tuple(episode.actions[0])


def test_evaluate_is_a_loop_over_predict(dqn):
    played = burnish.evaluate(dqn, "CartPole-v1", episodes=2, seed=3)
    with burnish.make("CartPole-v1") as env:
        for seed, length in zip(played.evidence["seeds"], played.lengths, strict=True):
            observation, _ = env.reset(seed=int(seed))
            for t in range(length):
                observation, _, terminated, truncated, _ = env.step(dqn.predict(observation))
                assert (terminated or truncated) == (t == length - 1)
    assert played.mean_return == played.returns.mean()


def test_masks_hold_across_a_batch_of_several_calls(dqn, states):
    wanted = np.arange(len(states)) % 3 // 2
    masks = np.eye(2, dtype=np.int8)[wanted]
    assert (dqn.predict(states, masks) == wanted).all()
    assert (np.isneginf(dqn.q_values(states, masks)) == (masks == 0)).all()
    assert dqn.predict(states[:0]).shape == (0,) and dqn.q_values(states[:0]).shape == (0, 2)


def test_samples_follow_the_probabilities_and_the_seed(ppo, states):
    drawn = ppo.predict(states, deterministic=False, seed=1)
    assert (drawn == ppo.predict(states, deterministic=False, seed=1)).all()
    assert (drawn != ppo.predict(states, deterministic=False, seed=2)).any()
    assert drawn.mean() == pytest.approx(np.exp(ppo.log_probs(states)[:, 1]).mean(), abs=0.05)
    with pytest.raises(burnish.UnsupportedError, match="it has log_probs"):
        ppo.q_values(states)


def test_an_exported_actor_takes_the_same_actions(dqn, states, tmp_path):
    dqn.export_onnx(tmp_path / "actor.onnx")
    actor = burnish.load_policy(tmp_path / "actor.onnx", "CartPole-v1")
    assert (actor.predict(states[:50]) == dqn.predict(states[:50])).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.zeros((3, 5))], r"shape \(3, 5\); give \(4,\)"),
        (["text"], "array of numbers"),
        ([[0, np.nan, 0, 0]], "NaN"),
        ([np.zeros((3, 4)), np.ones((2, 2))], r"needs \(3, 2\)"),
        ([np.zeros(4), [0, 0]], "allows no"),
    ],
)
def test_a_bad_observation_or_mask_is_an_input_error(dqn, arguments, message):
    with pytest.raises(burnish.InputError, match=message):
        dqn.predict(*arguments)


def test_a_bad_file_is_named(dqn, tmp_path):
    dqn.save(file := tmp_path / "cut")
    file.write_bytes(file.read_bytes()[:-9])
    for path, message in (file, "cut: .*cut short"), (tmp_path / "none", "none: No such file"):
        with pytest.raises(burnish.InputError, match=message):
            burnish.load_policy(path)


def test_a_policy_outlives_its_process_and_its_server(dqn, states):
    want = dqn.predict(states)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert (pool.apply(dqn.predict, [states]) == want).all()
    os.kill(_client.child_pid(), signal.SIGKILL)
    assert (dqn.predict(states) == want).all()


@pytest.mark.parametrize(
    ("name", "options", "length"),
    [
        ("CartPole-v1", {"max_steps": 3}, 3),
        ("llvm-size-v0", {"max_steps": 1, "flags": ["-DA=1", "-DB=a b"], "clang": None}, 1),
        ("gym:FrozenLake-v1", {"desc": ["GGG", "GSG", "GGG"], "map_name": None}, 1),
    ],
)
def test_make_and_the_commands_take_the_same_options(name, options, length, tmp_path):
    if name.startswith("llvm"):
        (tmp_path / "f.c").write_text("int f(int x) { return x + A; }")
        options = {**options, "task": tmp_path / "f.c"}
    assert burnish.evaluate("random", name, episodes=1, options=options).lengths == [length]
    with burnish.make(name, **options) as env:
        env.reset(seed=0)
        ends = [any(env.step(env.sample_action())[2:4]) for _ in range(length)]
    assert ends == [False] * (length - 1) + [True]


def test_a_policy_with_heads_acts_by_its_task(tmp_path):
    path, image = tmp_path / "games.safetensors", np.full((10, 10, 3), 9, np.uint8)
    games = burnish.train("scaled-ql", "arcade-v0", output=path, eval_every=0, **TINY).policy
    assert set(games.tasks) == {"catch", "bricks", "crossing", "invaders", "snake"}
    snake = games.q_values(image, task="snake")
    assert (snake != games.q_values(image, task="catch")).all()
    assert (burnish.load_policy(path, "snake-v0").q_values(image) == snake).all()
    assert (burnish.load_policy(path, task="snake").q_values(image) == snake).all()
    with pytest.raises(burnish.InputError, match="no task is named"):
        burnish.load_policy(path, "arcade-v0").predict(image)
    with pytest.raises(burnish.InputError, match='no head for the task "pong"'):
        games.predict(image, task="pong")
    burnish.load_policy(path, task="snake").export_onnx(tmp_path / "snake.onnx")
    assert burnish.load_policy(tmp_path / "snake.onnx", "snake-v0").predict(image) == snake.argmax()


def test_a_compiler_environment_names_its_objective_to_a_policy(tmp_path):
    (source := tmp_path / "f.c").write_text("int f(int x) { return x + 1; }")
    logs = [tmp_path / "percent", tmp_path / "instructions"]
    for log in logs:
        options = {"task": source, "reward": log.name, "max_steps": 1}
        burnish.collect("llvm-size-v0", log, episodes=1, options=options)
    path = tmp_path / "both.safetensors"
    both = burnish.train("ptr", data=logs, output=path, steps=1, threads=1).policy
    with burnish.make("llvm-size-v0", task=source, reward="instructions") as env:
        graph, info = env.reset()
        chosen = burnish.load_policy(path, env).q_values(graph, locations=info["locations"])
    values = [both.q_values(graph, locations=info["locations"], task=task) for task in both.tasks]
    assert [(chosen == of_task).all() for of_task in values] == [False, True]


def test_diagnose_judges_policies_that_are_in_memory(dqn, ppo, tmp_path):
    burnish.collect("CartPole-v1", tmp_path / "data-v0", episodes=20)
    found = burnish.diagnose(tmp_path / "data-v0", dqn, ppo, steps=16, gamma=0.5)
    assert sorted((p["path"][0], p["algorithm"]) for p in found.policies) == [
        ("0", "dqn"),
        ("1", "ppo"),
    ]
    assert all(1 <= p["estimate"]["value"] <= 2 for p in found.policies)
    assert "the log has 20 episodes" in str(found)


def test_steps_have_a_default_on_data_alone(tmp_path):
    burnish.collect("CartPole-v1", tmp_path, episodes=1)
    assert burnish.train("bc", data=tmp_path, hidden=1, batch_size=1, threads=1).steps == 30_000
    with pytest.raises(burnish.InputError, match="steps is missing"):
        burnish.train("ppo", "CartPole-v1")


def test_collect_trains_and_keeps_a_teacher(dqn, tmp_path):
    run = {"episodes": 2, "quality": "expert", "teacher": tmp_path / "teacher", "threads": 1}
    made = burnish.collect("CartPole-v1", tmp_path / "a", teacher_steps=4e3, **run)
    assert made.evidence["quality"]["name"] == "expert"
    assert (tmp_path / "teacher" / "step-000000004000.safetensors").exists()
    with pytest.raises(burnish.InputError, match="give one of them"):
        burnish.collect("CartPole-v1", tmp_path / "b", policy=dqn, **run)
