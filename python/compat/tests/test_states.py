import io

import pytest

from compiler_gym import CompilerEnvState, CompilerEnvStateReader, CompilerEnvStateWriter

LINE = "opt -sroa input.bc -o output.bc"
STATE = CompilerEnvState(benchmark="benchmark://a-v0/b,c", commandline=LINE, walltime=2, reward=0.5)


def read(text):
    return list(CompilerEnvStateReader(io.StringIO(text, newline="")))


def test_the_written_form():
    out = io.StringIO()
    writer = CompilerEnvStateWriter(out)
    writer.write_state(STATE)
    writer.write_state(STATE.copy(update={"reward": None}))
    assert out.getvalue() == (
        "benchmark,reward,walltime,commandline\n"
        f'"benchmark://a-v0/b,c",0.5,2.0,{LINE}\n'
        f'"benchmark://a-v0/b,c",,2.0,{LINE}\n'
    )
    assert [state.reward for state in read(out.getvalue())] == [0.5, None]


@pytest.mark.parametrize(
    "text",
    [
        f'"benchmark://a-v0/b,c",0.5,,{LINE}',
        f"benchmark;reward;walltime;commandline;note\n{STATE.benchmark}; 0.5; 2; {LINE}; best",
        f'\ufeff"Reward",Benchmark,commandline,walltime\r\n0.5,"{STATE.benchmark}",{LINE},2\r\n\r\n',
    ],
)
def test_files_as_people_save_them(text):
    assert read(text) == [STATE]


@pytest.mark.parametrize("row", ["a,b", "a,much,1,opt", "a,1,-1,opt", "Total,1,1,"])
def test_a_bad_row_is_placed(tmp_path, row):
    path = tmp_path / "results.csv"
    path.write_text(f"benchmark,reward,walltime,commandline\n{row}\n")
    with pytest.raises(ValueError, match="results.csv:2: "):
        list(CompilerEnvStateReader.read_paths([path]))
