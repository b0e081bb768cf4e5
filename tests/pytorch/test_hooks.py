"""Hooks that must not disturb the model, and what they record of it."""

import re

import pytest

from support import tool
from support.pytorch import Run

COMPILED = """
import torch._dynamo.utils
graphs, executions = [], []
def backend(graph, inputs):
    graphs.append(graph)
    return lambda *args: executions.append(1) or graph(*args)
class Model(nn.Sequential):
    def forward(self, x): return self[2](self[1](self[0](x)))
model = Model(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01) if {trains} else None
run, step = model, optimizer and optimizer.step
{compile}
losses = []
for rows in (8, 8, 8, 8, 9, 1, 11, 8, 8, 8):
    loss = run(torch.randn(rows, 4)).sum()
    losses.append(loss.item())
    if optimizer:
        loss.backward(); step(); optimizer.zero_grad()
print(json.dumps([len(graphs), len(executions), torch._dynamo.convert_frame.FRAME_COUNTER, losses]))
"""


@pytest.mark.parametrize(
    ("trains", "source"),
    [
        (True, "run = torch.compile(model, backend=backend, fullgraph=True)"),
        (True, "run = torch.compile(lambda x: model(x) * 2, backend=backend, fullgraph=True)"),
        (True, "model[0].compile(backend=backend); step = torch.compile(lambda: optimizer.step(), backend=backend)"),
        (False, "run = torch.compile(model, backend=backend, fullgraph=True)"),
        (False, "model.compile(backend=backend, fullgraph=True)"),
        (False, "model.forward = torch.compile(model.forward, backend=backend, fullgraph=True)"),
    ],
)
def test_a_compiled_model_neither_recompiles_nor_falls_back(trains, source, tmp_path):
    run = Run.of(tmp_path, COMPILED.format(trains=trains, compile=source))
    with_us, without_us = run.printed(), run.printed_without_us()
    assert with_us[:2] == without_us[:2] and with_us[3] == without_us[3] and with_us[1] >= 10
    assert "step = " in source or with_us[2] == without_us[2]
    summary = run.summary()
    assert summary["updates"]["count"] == 10 and "compiled_model" in tool.gap_codes(summary)
    assert len(run.keys("present")) == (4 if trains else 0)


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing_and_a_direct_forward_call(reentrant, tmp_path):
    source = f"""
    from torch.utils.checkpoint import checkpoint
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.block = nn.Linear(4, 4), nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
        def forward(self, x):
            return checkpoint(self.block, self.first(x), use_reentrant={reentrant})
    model = Model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(8):
        model.forward(torch.ones(2, 4)).sum().backward(); optimizer.step()
    """
    run = Run.of(tmp_path, source)
    counts = run.counts()
    assert counts["forward/block/block.0"] == counts["optimizer"] == 1 and "spans_cut" not in tool.gap_codes(
        run.summary()
    )
    assert any(re.fullmatch(r"backward/.*block/block\.0", path) for path in counts)
    assert len(run.keys("present")) == 6


def test_a_small_models_dataflow_is_the_one_drawn_by_hand(tmp_path):
    source = """
    class Model(nn.Module):
        def __init__(self):
            super().__init__(); self.w = nn.Parameter(torch.ones(3, 3))
        def forward(self, x):
            h = x @ self.w
            return (h.sin() + h.exp()).sum()
    model, x = Model(), torch.ones(2, 3)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(8):
        optimizer.zero_grad(); model(x).backward(); optimizer.step()
    """
    run = Run.of(tmp_path, source)
    rows = run.query("dataflow")
    name = lambda number: None if number is None else f"{rows[number]['phase'][0]}.{rows[number]['name'][6:]}"  # noqa: E731
    assert [
        (name(row["id"]), [name(each) for each in row["inputs"]] + row["reads"], name(row["forward_id"]))
        for row in rows
    ] == [
        ("f.mm", ["w"], None),
        ("f.sin", ["f.mm"], None),
        ("f.exp", ["f.mm"], None),
        ("f.add", ["f.sin", "f.exp"], None),
        ("f.sum", ["f.add"], None),
        ("b.ones_like", ["f.sum"], None),
        ("b.expand", ["b.ones_like"], "f.sum"),
        ("b.mul", ["f.exp", "b.expand"], "f.exp"),  # The gradient times exp(h).
        ("b.cos", ["f.mm"], "f.sin"),
        ("b.mul", ["b.expand", "b.cos"], "f.sin"),
        ("b.add", ["b.mul", "b.mul"], "f.sin"),
        ("b.t", [], "f.mm"),
        ("b.mm", ["b.add", "b.t"], "f.mm"),
        ("o.add_", ["b.mm", "w"], None),
    ]
    dot = tool.tracegraph("export", run.folder, "--to", "dot", "--select", "forward").stdout
    assert re.findall(r"n(\d) -> n(\d)", dot) == [("0", "1"), ("0", "2"), ("1", "3"), ("2", "3"), ("3", "4")]


WASTE = """
import collections
model = nn.Linear(256, 256)
optimizer, kept, recent = torch.optim.SGD(model.parameters(), lr=1e-6), None, collections.deque(maxlen=3)
def loss_of(x):
    global kept
    h = model(x)
    kept = h[0]{copy}
    recent.append(h.detach() + 1)
    for _ in range({repeats}):
        (h.detach().repeat(8, 1)).sum()
    return sum(h.half().sum() for _ in range({casts}))
for _ in range(9):
    optimizer.zero_grad(); loss_of(torch.ones(128, 256, requires_grad={input})).backward(); optimizer.step()
"""


def test_waste_is_found(tmp_path):
    findings = Run.of(tmp_path, WASTE.format(copy="", repeats=8, casts=3, input=True)).findings()
    assert {code for code, row in findings.items() if row["category"] == "waste"} == {
        "view_holds_storage",
        "reusable_buffers",
        "repeated_casts",
        "input_gradients",
    }
    assert findings["view_holds_storage"]["evidence"] == {
        "storages": 1,
        "view_bytes": 1024,
        "storage_bytes": 128 * 1024,
    }
    assert "float32[128, 256]" in findings["input_gradients"]["message"]


def test_near_misses_and_a_bounded_history_are_not(tmp_path):
    findings = Run.of(tmp_path, WASTE.format(copy=".clone()", repeats=4, casts=2, input=False)).findings()
    assert not [row["message"] for row in findings.values() if row["category"] in ("fault", "waste")]


def test_the_peak_agrees_with_pytorchs_profiler(tmp_path):
    source = """
    import os
    model, x = nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.Linear(512, 256)), torch.ones(512, 256)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    def step():
        model(x).square().sum().backward(); optimizer.step(); optimizer.zero_grad()
    for _ in range(9):
        step()
    with torch.profiler.profile(profile_memory=True) as profiler:
        step()
    profiler.export_chrome_trace(path := __file__ + ".json")
    events = json.load(open(path))["traceEvents"]
    peak = max(event["args"]["Total Allocated"] for event in events if event["name"] == "[memory]")
    print(peak + x.nbytes + sum(p.nbytes for p in model.parameters()))
    """
    run = Run.of(tmp_path, source)
    assert run.summary()["totals"]["peak_bytes"] == pytest.approx(run.printed(), rel=0.001)


def test_data_loader_workers_write_nothing_and_every_micro_batch_is_marked(tmp_path):
    source = """
    class Data(torch.utils.data.Dataset):
        transform = nn.Linear(4, 4).requires_grad_(False)
        def __len__(self): return 4
        def __getitem__(self, i): return self.transform(torch.ones(4))
    model = nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(8):
        for x in torch.utils.data.DataLoader(Data(), batch_size=2, num_workers=1):
            model(x).sum().backward()
        optimizer.step()
    """
    run = Run.of(tmp_path, source)
    assert len(tool.dumps(run.folder)) == 1
    assert (run.counts()["data_loader"], run.counts()["backward"]) == (3, 2)  # The third call finds the end.
