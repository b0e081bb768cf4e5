"""Where a PyTorch script's time goes, by its own lines, with and without torch.compile."""

import shlex

import pytest

from support import pytorch, tool
from support.pytorch import Run

LOOP = """
import time
model = nn.Sequential(nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
{}
for i in range(12):
    x = torch.randn(8, 16)
    {}
    loss.backward()
    optimizer.step(); optimizer.zero_grad()
print(json.dumps(dict(torch._dynamo.utils.counters["stats"])))
"""


def test_a_slow_line_in_no_span(tmp_path):
    run = Run.of(tmp_path, LOOP.format("def log():\n    time.sleep(0.2)", "log(); loss = model(x).sum()"))
    first, *_ = run.query("findings")
    assert (run.line_of(first["source"]), first["source"]["function"]) == ("time.sleep(0.2)", "log")
    shown = tool.document(*shlex.split(first["query"])[1:])["rows"]
    assert sum(row["host_ns"] for row in shown) == pytest.approx(first["evidence"]["critical_ns"], rel=0.1)
    # This finding's id is also its code.
    assert [row["id"] for row in run.query("findings", "--select", first["id"])] == ["dominant_span"]
    assert [fix["id"] for fix in tool.document("whatif", run.folder, "--fix", first["id"])["fixes"]] == [first["id"]]
    spans = tool.by("path", run.query("spans"))
    assert run.line_of(spans["backward"]["source"]) == "loss.backward()"
    assert run.line_of(spans["backward/Sequential/0"]["source"]) == "log(); loss = model(x).sum()"


@pytest.mark.parametrize("reentrant", [False, True])
def test_recomputation_is_no_part_of_the_module_that_sets_it_off(reentrant, tmp_path):
    block = "drop = nn.Dropout()\ndef block(h):\n    time.sleep(0.05); return drop(model[1](h))"
    call = f"loss = model[2](torch.utils.checkpoint.checkpoint(block, model[0](x), use_reentrant={reentrant})).sum()"
    spans = tool.by("path", Run.of(tmp_path, LOOP.format(block, call)).query("spans"))
    assert spans["backward/recompute"]["self_ns"] >= 50e6
    assert not [path for path in spans if "recompute" in path and not path.startswith("backward/recompute")]


@pytest.mark.parametrize(
    "call", ["loss = model[2:](model[:2](x)).sum()", "loss = model(x).sum(); __import__('copy').deepcopy(model)(x)"]
)
def test_new_modules_in_the_timed_step_cause_no_search_of_the_heap(call, tmp_path):
    watch = """
import gc, tracegraph
objects = gc.get_objects
def get_objects():
    assert not tracegraph.capturing()
    return objects()
gc.get_objects = get_objects
"""
    assert (
        Run.of(tmp_path, LOOP.format(watch, call)).counts()["backward/Sequential/0" if "copy" in call else "backward/0"]
        == 1
    )


def test_a_long_stretch_in_the_hooks_is_ours(tmp_path):
    run = Run.of(tmp_path, LOOP.format("", "loss = model(x).sum()\n    for _ in range(5000): loss = loss + 1"))
    assert "backward/[tracegraph]" in tool.by("path", run.query("spans"))
    assert not [row for row in run.query("findings") if "[tracegraph]" in (row["path"] or "")]


def test_a_compiled_loss_leaves_the_eager_model_in_view(tmp_path):
    loss = "loss_of = torch.compile(lambda y: y.square().mean(), backend='aot_eager', fullgraph=True)"
    run = Run.of(tmp_path, LOOP.format(loss, "loss = loss_of(model(x))"))
    assert run.printed() == run.printed_without_us() and "compiled_model" not in tool.gap_codes(run.summary())
    assert run.counts()["forward/Sequential/0"] == run.counts()["backward/Sequential/2"] == 1
    assert "aten::tanh" in {row["name"] for row in run.query("ops")}


def test_a_module_that_is_compiled_in_place_keeps_its_span(tmp_path):
    run = Run.of(tmp_path, LOOP.format("model[0].compile(backend='aot_eager')", "loss = model(x).sum()"))
    assert run.printed() == run.printed_without_us()
    assert all(run.counts()[f"{phase}/Sequential/{layer}"] == 1 for phase in ("forward", "backward") for layer in "012")


def test_a_compiled_model_has_the_memory_that_it_saves(tmp_path):
    call = "loss = run(x.repeat(4096, 1)).sum()"
    run = Run.of(tmp_path, LOOP.format("run = torch.compile(model, backend='aot_eager')", call))
    # The input and the output of Tanh, of 2 MiB each, and a few of 128 KiB.
    assert 4 << 20 <= run.summary()["totals"]["peak_bytes"] < 5 << 20


def test_recompilations_have_their_reason_and_their_cost(tmp_path):
    compiled = """
torch._dynamo.config.recompile_limit = 100
@torch.compile(backend="aot_eager")
def scaled(x, text):
    return model(x).sum() * float(text)  # secret
"""
    run = Run.of(tmp_path, LOOP.format(compiled, "loss = scaled(x, str(i))"))
    assert run.printed() == run.printed_without_us() and run.printed()["unique_graphs"] == 12
    rows = run.query("compilations")
    assert [(row["step"], row["event"]) for row in rows] == [(1, "compilation")] + [
        (i, "recompilation") for i in range(2, 13)
    ]
    first, *others = run.query("findings")
    assert (first["code"], first["source"]["function"], first["evidence"]["count"]) == ("recompiles", "scaled", 11)
    assert "text == " in first["message"] and first["gain_ns"] >= min(row["duration_ns"] for row in rows)
    assert not [row for row in others if "compile" in (row["path"] or "")] and "backward/backward" not in str(
        run.counts()
    )
    assert "secret" not in tool.dumps(run.folder)[0].read_text()


def test_a_graph_break_has_its_line(tmp_path):
    compiled = (
        '@torch.compile(backend="aot_eager")\ndef run(x):\n    y = model(x)\n    print(end="")\n    return y.sum()'
    )
    run = Run.of(tmp_path, LOOP.format(compiled, "loss = run(x)"))
    assert (
        run.line_of(run.findings()["graph_breaks"]["source"]) == 'print(end="")' and "recompiles" not in run.findings()
    )


def test_a_wrong_module_name_lists_those_that_were_seen(tmp_path):
    (tmp_path / "a.py").write_text("import torch\ntorch.nn.Sequential(torch.nn.Linear(1, 1))(torch.ones(1))")
    command = ["run", "--torch", "--module", "Mixin", "-o", tmp_path / "run", "--", pytorch.python(), tmp_path / "a.py"]
    assert "these were seen: Sequential, Linear" in tool.tracegraph(*command, status=None).stderr


def test_a_compiled_optimizer_is_not_blamed_for_our_wrapper(tmp_path):
    source = LOOP.format("step = torch.compile(lambda: optimizer.step(), backend='eager')", "loss = model(x).sum()")
    rows = Run.of(tmp_path, source.replace("optimizer.step(); ", "step(); ")).query("compilations")
    assert rows and not [row for row in rows if "skipped" in (row["reason"] or "") or (row["step"] or 0) > 2]
