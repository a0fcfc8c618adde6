import itertools
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import burnish


@pytest.fixture
def log():
    sizes = ["thin", "average", "thick"]
    space = itertools.product([1, 2, 4, 8], [0.1, 0.3], [False, True], ["-O3", None], sizes)
    frame = pd.DataFrame(
        random.Random(0).sample(list(space), 40),
        columns=["pes", "rate", "fused", "flag", "wire"],
        index=[f"r{i}" for i in range(40)],
    )
    frame["tile, x"] = [(4, 4), (2, 8)] * 20
    frame = frame.astype(
        {"pes": "int8", "rate": "float32", "wire": pd.CategoricalDtype(sizes, ordered=True)}
    )
    frame["latency"] = (9 / frame.pes + frame.rate - frame.fused).where(frame.index != "r3") + 2
    frame["area"] = frame.pes * 1.5 + np.linspace(0, 1, 40)
    return frame


def test_proposals_have_the_frames_own_labels_and_dtypes(log):
    before, params = log.copy(), list(log.columns[:6])
    proposals = burnish.design(log, minimize="latency", limits="pes>=2", n=6)
    assert log.equals(before)
    assert proposals.dtypes[params].equals(log.dtypes[params])
    assert list(proposals.columns[6:]) == [
        *(f"predicted_latency{end}" for end in ("", "_low", "_high")),
        "chance_feasible",
    ]
    assert len(proposals) == 6 and proposals.pes.min() >= 2
    assert all(proposals[name].isin(log[name]).all() for name in params)
    assert not pd.concat([log[params], proposals[params]]).duplicated().any()
    assert "thin < average < thick" in proposals.attrs["summary"]
    assert proposals.attrs["summary"].startswith("the log   6 designs")
    assert proposals.attrs["evidence"]["log"]["feasible"] == 39


def test_a_candidate_may_not_fit_the_dtype(log):
    offers = pd.DataFrame({"pes": [300, 3], "fused": [True, True]})
    proposals = burnish.design(
        log, minimize="latency", params=["pes", "fused"], candidates=offers, n=2
    )
    assert sorted(proposals.pes) == [3, 300]
    assert proposals.fused.dtype == bool


def test_a_path_gives_plain_dtypes(log, tmp_path):
    log.to_csv(tmp_path / "log.csv", sep=";", decimal=",")
    out = tmp_path / "next.csv"
    proposals = burnish.design(tmp_path / "log.csv", maximize="area", n=2, output=out)
    assert [proposals[name].dtype.kind for name in ("pes", "rate", "fused")] == ["i", "f", "b"]
    assert list(pd.read_csv(out, sep=";").pes) == list(proposals.pes) == [8, 8]


def test_contexts_and_warnings(log):
    log.insert(0, "chip", ["a", "b", "b", "a"] * 10)
    log.loc["r5", "latency"] = -1
    with pytest.warns(UserWarning, match="latency of -1 was taken for a failure"):
        proposals = burnish.design(log, minimize="latency", context={"chip": ["a", "b"]}, n=1)
    assert {"predicted_latency_a", "predicted_latency_b"} < set(proposals.columns)


def test_errors_name_the_frame_and_its_labels(log):
    with pytest.raises(burnish.InputError, match='^the log: .*the nearest is "latency"'):
        burnish.design(log, minimize="latncy")
    with pytest.raises(burnish.InputError, match="DataFrame or a path, and not dict"):
        burnish.design({}, minimize="latency")
    log["latency"] = log.latency.astype(object).where(log.index != "r7", "1O.5")
    with pytest.raises(burnish.InputError, match='^the log: row r7, column "latency"'):
        burnish.design(log, minimize="latency")


def test_the_report_names_the_frame_and_its_labels(log, tmp_path):
    log = log.astype({"pes": float}).rename(index={"r7": "<r7>"})
    log.loc["<r7>", "pes"] = np.nan
    with pytest.warns(UserWarning, match="row <r7> of the log"):
        burnish.design(log, minimize="latency", n=1, report=tmp_path / "next.html")
    page = (tmp_path / "next.html").read_text()
    assert "row &lt;r7&gt; of the log" in page and "burnish-python-" not in page


def test_pandas_is_needed_only_for_the_call():
    script = (
        "import sys; sys.modules['pandas'] = None; from burnish import *\n"
        "try: design('log.csv', minimize='x')\n"
        "except ImportError as error: print(error)"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install pandas" in said.stdout, said.stderr
