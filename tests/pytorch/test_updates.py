"""Attaching to a script, and counting its steps where PyTorch's own step hooks would miscount."""

import pytest

from support import pytorch, tool
from support.pytorch import Run

MODEL = """
model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1))
x = torch.randn(8, 4)
"""
SGD = "optimizer = torch.optim.SGD(model.parameters(), lr=0.01)\n"
LOOP = """
for _ in range(10):
    optimizer.zero_grad(); model(x).sum().backward(); optimizer.step()
"""
LOOPS = {
    "accumulation": (3, SGD + """
for i in range(30):
    model(x).sum().backward()
    if i % 3 == 2:
        optimizer.step(); optimizer.zero_grad()
"""),
    "two optimizers": (2, """
first, second = (torch.optim.SGD(model[i].parameters(), lr=0.01) for i in (0, 2))
for _ in range(10):
    for optimizer in (first, second):
        optimizer.zero_grad(); model(x).sum().backward(); optimizer.step()
"""),
    "an optimizer that never steps": (1, "spare = torch.optim.Adam([nn.Parameter(torch.ones(1))])\n" + SGD + LOOP),
    "a subclass that calls super": (1, """
class Mine(torch.optim.SGD):
    def step(self):
        super().step()
torch.optim.SGD(model.parameters(), lr=0.01)
optimizer = Mine(model.parameters(), lr=0.01)
""" + LOOP),
    "a closure": (1, SGD + """
def closure():
    optimizer.zero_grad(); loss = model(x).sum(); loss.backward(); return loss
for _ in range(10):
    optimizer.step(closure)
"""),
    "optimizers in the backward pass": (1, """
optimizers = {p: torch.optim.SGD([p], lr=0.01) for p in model.parameters()}
def step(p):
    optimizers[p].step(); optimizers[p].zero_grad()
for p in optimizers:
    p.register_post_accumulate_grad_hook(step)
for _ in range(10):
    model(x).sum().backward()
"""),
    "calls before the optimizer": (1, "model(x); model(x)\n" + SGD + LOOP),
    "no optimizer": (1, """
for _ in range(10):
    model.zero_grad(); model(x).sum().backward()
"""),
}  # fmt: skip


@pytest.mark.parametrize("case", LOOPS)
def test_ten_updates(case, tmp_path):
    backwards, source = LOOPS[case]
    run = Run.of(tmp_path, MODEL + source)
    assert run.summary()["updates"]["count"] == 10
    assert sum(count for path, count in run.counts().items() if path.endswith("backward")) == backwards
    assert run.keys("present") == {"0.weight", "0.bias", "2.weight", "2.bias"} and not run.keys("missing")


SCALED = """
optimizer = torch.optim.AdamW(model.parameters(), fused={fused})
scaler, norms = torch.amp.GradScaler("cpu", init_scale=1024), []
for i in range(1, 11):
    optimizer.zero_grad()
    scaler.scale((model(x) * ({factor})).sum()).backward()
    norms.append(model[2].bias.grad.norm().item() / scaler.get_scale())
    scaler.step(optimizer); scaler.update()
print(json.dumps(norms))
"""


@pytest.mark.parametrize("fused", [False, True])
def test_steps_that_the_scaler_skips_count_and_norms_are_unscaled(fused, tmp_path):
    run = Run.of(tmp_path, MODEL + SCALED.format(fused=fused, factor="1e37 if i in (1, 2, 3, 9) else 1"))
    assert run.summary()["updates"]["count"] == 10
    assert tool.by("key", run.query("gradients"))["2.bias"]["norm"] == pytest.approx(run.printed()[5]) == 8


@pytest.mark.parametrize(
    ("factor", "code"), [("1e37 if i == 6 else 1", "loss_scale_overflow"), ("float('nan')", "non_finite_gradients")]
)
def test_overflow_is_no_fault_and_a_nan_loss_is(factor, code, tmp_path):
    run = Run.of(tmp_path, MODEL + SCALED.format(fused=False, factor=factor))
    assert run.summary()["updates"]["count"] == 10
    assert {"loss_scale_overflow", "non_finite_gradients"} & set(run.findings()) == {code}


def test_inference_counts_calls_of_the_model_and_keeps_its_fused_path(tmp_path):
    source = """
    calls, fused = [], torch._transformer_encoder_layer_fwd
    torch._transformer_encoder_layer_fwd = lambda *args: calls.append(1) or fused(*args)
    model, normalise = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(), nn.Softmax(-1)
    with torch.inference_mode():
        sums = [model(normalise(torch.randn(2, 4, 8))).sum().item() for _ in range(9)]
    print(json.dumps([len(calls), sums, len(__import__("pickle").dumps(model)) > 0]))
    """
    run = Run.of(tmp_path, source)
    summary = run.summary()
    assert (summary["updates"]["count"], summary["provenance"]["phase"]) == (9, "infer")
    assert run.printed() == run.printed_without_us() and run.printed()[0] == 9
    assert run.counts()["forward/TransformerEncoderLayer"] == 1


@pytest.mark.parametrize("name", ["decoder", "GRUCell"])
def test_module_picks_what_to_count(name, tmp_path):
    source = """
    class Model(nn.Module):
        def __init__(self):
            super().__init__(); self.decoder = nn.GRUCell(4, 4)
        def forward(self, x):
            for _ in range(4): x = self.decoder(x)
    model = Model()
    for _ in range(3): model(torch.ones(1, 4))
    """
    assert Run.of(tmp_path, source, flags=("--torch", "--module", name)).summary()["updates"]["count"] == 12


def test_the_users_sitecustomize_still_runs(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import builtins; builtins.MINE = 7; own = True")
    source = MODEL + SGD + LOOP + "import sitecustomize; print(json.dumps([MINE, sitecustomize.own]))"
    assert Run.of(tmp_path, source, env={"PYTHONPATH": tmp_path / "site"}).printed() == [7, True]


def test_the_explicit_call_after_the_optimizer_and_its_scheduler(tmp_path):
    source = (
        MODEL
        + SGD
        + "torch.optim.lr_scheduler.StepLR(optimizer, 1)\nimport tracegraph.torch; tracegraph.torch.attach()"
        + LOOP
        + "print(1)"
    )
    run = Run.of(tmp_path, source, flags=(), env={"PYTHONPATH": pytorch.PACKAGE})
    assert run.summary()["updates"]["count"] == 10 and len(run.keys("present")) == 4
    assert run.printed_without_us() == 1


def test_only_the_counting_stays_on(tmp_path):
    source = MODEL + SGD + """
state = lambda: [nn.Module._call_impl, torch.autograd.backward, torch._C._len_torch_dispatch_stack()]
untouched, seen = state(), []
for _ in range(10):
    hooks = nn.modules.module._global_forward_pre_hooks or model[0].weight._backward_hooks
    seen.append(bool(hooks) or state() != untouched)
    model(x).sum().backward(); optimizer.step()
print(json.dumps(seen))
"""  # fmt: skip
    assert [number for number, hooked in enumerate(Run.of(tmp_path, source).printed(), 1) if hooked] == [4, 5, 6]


def test_updates_after_the_capture_keep_their_own_times(tmp_path):
    source = MODEL + SGD + "import time" + LOOP.replace("10", "14") + "    time.sleep(0.3 if _ == 10 else 0)"
    rows = Run.of(tmp_path, source).query("updates")
    assert len(rows) == 14 and max(rows[7:], key=lambda row: row["host_ns"])["number"] == 12


def test_a_short_run_says_what_it_lacks(tmp_path):
    run = Run.of(tmp_path, MODEL + SGD + LOOP.replace("10", "5"))
    assert "no_probed_update" in tool.gap_codes(run.summary()) and len(run.query("parameters")) == 4
    (tmp_path / "shorter").mkdir()
    run = Run.of(tmp_path / "shorter", MODEL + SGD + LOOP.replace("10", "4"), status=3)
    assert "step 5 never came: 4" in run.stderr and "--torch --step 3" in run.stderr


def test_stop_after_leaves_room_for_the_probed_update(tmp_path):
    run = Run.of(tmp_path, MODEL + SGD + LOOP.replace("10", "10**9"), flags=("--torch", "--stop-after", 4))
    assert run.summary()["updates"]["probed"] == 4 and len(run.keys("present")) == 4


def torchrun(folder, source):
    (folder / "train.py").write_text(
        "import time, torch\nfrom torch import nn\ntorch.distributed.init_process_group('gloo')\n"
        + MODEL + source + "\ntorch.distributed.destroy_process_group()"
    )  # fmt: skip
    local = ("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1")
    launcher = ("-m", "torch.distributed.run", "--nproc-per-node=2", *local)
    return Run(folder, *launcher, folder / "train.py", env={"GLOO_SOCKET_IFNAME": "lo"})


DDP = "model = nn.parallel.DistributedDataParallel(model)\n"
PAUSE = "lambda *_: time.sleep(0.3 * torch.distributed.get_rank())"


@pytest.mark.parametrize(
    ("source", "path"),
    [
        (f"model[1].register_forward_pre_hook({PAUSE})\n{DDP}{SGD}", "forward/Sequential/1"),
        (f"{DDP}{SGD}optimizer.register_step_pre_hook({PAUSE})", "optimizer"),
    ],
    ids=["before the collective", "after it"],
)
def test_the_summary_names_the_slow_span_on_the_slow_rank(source, path, tmp_path):
    summary = torchrun(tmp_path, source + LOOP).summary()
    finding = summary["findings"][0]
    assert (finding["code"], finding["evidence"]["rank"], finding["path"]) == ("slow_rank", 1, path)
    assert summary["cross_rank_uncertainty_ns"] == 0 and "late_rank_unrecorded" not in tool.gap_codes(summary)


def test_ranks_under_torchrun_with_their_collectives(tmp_path):
    run = torchrun(tmp_path, DDP + SGD + LOOP + "    torch.distributed.broadcast(torch.ones(7), 0)")
    assert len(tool.dumps(run.folder)) == 2  # None from the launcher.
    assert run.keys("present") == {"0.weight", "0.bias", "2.weight", "2.bias"}
    ranks = [
        [(row["name"], row["bytes"], row["group"], row["sequence"]) for row in run.query("collectives", "--rank", rank)]
        for rank in (0, 1)
    ]
    assert ranks[0] == ranks[1] and [row[:2] for row in ranks[0]] == [("broadcast", 28), ("all_reduce", 4 * 25)]
    assert ranks[0][1][3] == ranks[0][0][3] + 1
