"""Small PyTorch traces, with known operators on each rank."""

import json

import pytest

from support import recordings, tool


def write(folder, operators_by_rank):
    """Each operator is its name, its inputs' sizes and their types. They run one after another, for 100 us each."""
    folder.mkdir(exist_ok=True)
    for rank, operators in enumerate(operators_by_rank):
        events = [{"ph": "X", "cat": "user_annotation", "name": "step", "pid": 1, "tid": 1, "ts": 0, "dur": 1000}]
        for place, (name, sizes, types) in enumerate(operators):
            times = {"ts": 10 + 110 * place, "dur": 100}
            arguments = {"Input Dims": sizes, "Input type": types}
            events.append({"ph": "X", "cat": "cpu_op", "name": name, "pid": 1, "tid": 1, "args": arguments} | times)
        trace = {"distributedInfo": {"rank": rank, "world_size": len(operators_by_rank)}, "traceEvents": events}
        (folder / f"rank{rank}.json").write_text(json.dumps(trace))
    return folder


def matmul(dtype, size=64):
    return "aten::mm", [[size, size], [size, size]], [dtype, dtype]


def float64_work(path):
    return [row for row in tool.query(path, "findings") if row["code"] == "float64_work"]


@pytest.mark.parametrize("wasteful", [0, 1, 2])
def test_a_finding_on_any_one_rank_is_found_and_names_it(wasteful, tmp_path):
    (finding,) = float64_work(
        write(tmp_path, [[matmul("double" if rank == wasteful else "float")] for rank in range(3)])
    )
    assert finding["message"].endswith(f"(on rank {wasteful})")
    assert finding["evidence"] == {"count": 1, "total_ns": 100_000, "rank": wasteful, "ranks": 1}


def test_of_several_ranks_the_worst_is_shown(tmp_path):
    (finding,) = float64_work(write(tmp_path, [[matmul("double")] * count for count in (1, 0, 3, 2)]))
    assert finding["message"].startswith("3 operations") and finding["message"].endswith(
        "(on 3 of 4 ranks; this is rank 2)"
    )


def test_the_dataflow_is_of_a_rank_that_has_one(tmp_path):
    output = tool.document("query", write(tmp_path, [[], [matmul("float")]]), "--kind", "dataflow")
    assert output["rank"] == 1 and [row["name"] for row in output["rows"]] == ["aten::mm"]


@pytest.mark.parametrize(
    ("sizes", "found"), [([111, 111], 1), ([11], 1), ([112, 112], 1), ([1, 1], 0), ([], 0), ([0, 7], 0)]
)
def test_float64_work_goes_by_the_number_of_elements(sizes, found, tmp_path):
    assert len(float64_work(write(tmp_path, [[("aten::mul", [sizes, []], ["double", "Scalar"])]]))) == found


def test_operators_are_summed_only_where_none_holds_another(tmp_path):
    def remainder(path):
        return tool.document("query", path, "--kind", "ops", "--limit", 0)["remainder"]

    assert remainder(write(tmp_path, [[matmul("float"), matmul("double")]])) == {
        "rows": 2,
        "count": 2,
        "total_ns": 200_000,
    }
    assert remainder(recordings.path("kineto/h100_forward_stack_memory.json.gz"))["total_ns"] is None
