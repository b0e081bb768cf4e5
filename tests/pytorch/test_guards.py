"""Our hooks read nothing back in a stream capture, and none of their failures reaches the program."""

import pytest

from support import pytorch, tool

TRAINS = """
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    def step():
        optimizer.zero_grad(); model(torch.ones(2, 4)).sum().backward(); optimizer.step()
"""


@pytest.mark.parametrize("captured_step", [4, 5, 6, 7])
def test_a_step_in_a_stream_capture_reads_nothing_back_and_is_not_counted(captured_step, tmp_path):
    source = f"""
    capturing, read_back, to_float = False, [], torch.Tensor.__float__
    torch.cuda.is_current_stream_capturing = lambda: capturing
    torch.Tensor.__float__ = lambda tensor: read_back.append(capturing) or to_float(tensor)
    for number in range(1, 21):
        capturing = number == {captured_step}
        step()
    print(json.dumps(sorted(set(read_back))))
    """
    run = pytorch.Run.of(tmp_path, TRAINS + source)
    assert run.printed() == [False] and run.summary()["updates"]["count"] == 19
    assert run.summary()["updates"]["selected"] == (9 if captured_step == 5 else 5)
    assert not {"missing_gradients", "zero_gradients"} & set(run.findings())


@pytest.mark.parametrize(
    "broken",
    [
        "_gradients.norm",
        "_operators.report_statistics",
        "_probing.report_statistics",
        "_spans._graph",
        "_models.Models.span_of",
        "_models.Models.scan",
        "_start_up.StartUp.end_update",
    ],
)
def test_a_failure_in_a_hook_is_a_gap(broken, tmp_path):
    source = f"""
    import tracegraph.torch
    def fail(*_, **__): raise MemoryError("out of memory")
    for number in range(1, 11):
        if number == 5: whole, tracegraph.torch.{broken} = tracegraph.torch.{broken}, fail
        if number == 7: tracegraph.torch.{broken} = whole
        step()
    print(json.dumps(model[0].weight.sum().item()))
    """
    run = pytorch.Run.of(tmp_path, TRAINS + source, status=None, env={"PYTHONPATH": pytorch.PACKAGE})
    assert run.printed() == run.printed_without_us()
    assert "out of memory" in tool.by("code", run.summary()["gaps"])["hook_failed"]["message"]
    assert "missing_gradients" not in run.findings()


def test_statistics_of_a_large_tensor_with_infinities(tmp_path):
    source = """
    for _ in range(8):
        scores = torch.arange(3.0).repeat(3000, 1000).t().masked_fill(torch.arange(3000) < 1000, -torch.inf)
        step()
    """
    run = pytorch.Run.of(tmp_path, TRAINS + source)
    (row,) = (row for row in run.query("tensors") if row["infinities"])
    assert (row["min"], row["max"], row["mean"], row["nans"], row["infinities"]) == (0, 2, 1, 0, 3_000_000)


@pytest.mark.parametrize("start_method", ["fork", "forkserver"])
def test_a_worker_that_ends_without_exit_handlers_leaves_a_whole_dump(start_method, tmp_path):
    source = f"""
    import multiprocessing
    def work():
        weight = torch.ones(1, requires_grad=True)
        optimizer = torch.optim.SGD([weight], lr=0.1)
        for _ in range(9): weight.sum().backward(); optimizer.step()
    if __name__ == "__main__":
        worker = multiprocessing.get_context({start_method!r}).Process(target=work)
        worker.start(); worker.join()
    """
    summary = pytorch.Run.of(tmp_path, source).summary()
    assert summary["updates"]["count"] == 9 and "no_clean_exit" not in tool.gap_codes(summary)
