"""`run --torch` on PyTorch's CUDA build, over the stand-ins. Kernels compute nothing, so values mean nothing."""

import json
import textwrap

import pytest

from support import standin_gpu, tool

PRELUDE = """
import json, os, sys, torch, torch.distributed as dist
from torch import nn
torch.manual_seed(0)  # What is uploaded stays in memory that kernels pretend to fill.
def mlp(device="cuda"):
    return nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 8)).to(device)
def trainer(model, device="cuda"):
    optimizer, batch = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9), torch.randn(32, 64).to(device)
    def step():
        optimizer.zero_grad(); model(batch).square().mean().backward(); optimizer.step()
    return step
def warm_up(step, count):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(count): step()
    torch.cuda.current_stream().wait_stream(side)
def graph_of(step):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph): step()
    return graph
"""
# Two forward, and in the backward pass one for each weight and one for the hidden activations.
GEMMS = 5
# Of what tracing a healthy program may say.
USUAL_GAPS = {"graphed_update", "graph_launch_cost", "no_allocations", "unexplained_time"}


class Run:
    """Runs the script without us and with us. It must end alike, and print the same."""

    def __init__(self, folder, source, *flags, devices=1, status=0):
        (folder / "train.py").write_text(PRELUDE + textwrap.dedent(source))
        self.folder = folder / "run"
        command = [
            tool.require(standin_gpu.TORCH_PYTHON.exists(), "PyTorch's CUDA build") and standin_gpu.TORCH_PYTHON,
            "train.py",
        ]

        def execute(name, words):
            shared = {"STANDIN_MEETING": folder / f"{name}.meeting", "STORE": f"file://{folder}/{name}.store"}
            return tool.execute(
                words, env=standin_gpu.variables(devices) | shared, cwd=folder, status=status, timeout=600
            )

        self.stdout = execute(
            "ours", [tool.COMMAND, "run", "--torch", *flags, "-o", self.folder, "--", *command]
        ).stdout
        if "--stop-after" not in flags:
            assert self.stdout == execute("bare", command).stdout
        self.summary = tool.summary(self.folder)
        self.gaps = tool.gap_codes(self.summary) - USUAL_GAPS
        self.updates = (self.summary["updates"]["selected"], self.summary["updates"]["count"])

    def rows(self, kind, field, *flags):
        return tool.by(field, tool.query(self.folder, kind, *flags))

    def counts(self, kind, *flags):
        return {name: row["count"] for name, row in self.rows(kind, "name", *flags).items()}


def test_eager_training(tmp_path):
    run = Run(tmp_path, "step = trainer(mlp())\nfor _ in range(12): step()\nprint('done'); sys.exit(7)", status=7)
    assert (run.updates, run.gaps, run.counts("kernels")["sm90_xmma_gemm"]) == ((5, 12), set(), GEMMS)
    spans = run.rows("spans", "path")
    assert [spans[f"forward/Sequential/{layer}"]["kernels"] for layer in range(3)] == [1, 1, 1]
    assert [spans[f"backward/Sequential/{layer}"]["kernels"] for layer in range(3)] == [
        2,
        1,
        3,
    ]  # With a sum for each bias.
    in_modules = sum(spans[f"backward/Sequential/{layer}"]["total_ns"] for layer in range(3))
    assert spans["backward"]["self_ns"] <= spans["backward"]["total_ns"] - in_modules
    assert set(run.rows("gradients", "key")) == {"0.weight", "0.bias", "2.weight", "2.bias"}
    assert not {name for name in run.counts("api") if "Synchronize" in name}


@pytest.mark.parametrize(("warm_ups", "captured"), [(3, 5), (4, 9), (5, 10), (11, 16)])
def test_graphed_training_is_captured_at_a_replay(warm_ups, captured, tmp_path):
    source = f"""
        step = trainer(mlp()); warm_up(step, {warm_ups}); graph = graph_of(step)
        for _ in range(200): graph.replay()
        torch.cuda.synchronize(); print("done")
    """
    run = Run(tmp_path, source)
    assert (run.updates, run.gaps) == ((captured, warm_ups + 200), set())
    assert run.counts("api") == {"cudaGraphLaunch": 1} and run.counts("kernels")["sm90_xmma_gemm"] == GEMMS
    assert run.rows("spans", "path")["graph_replay"]["kernels"] == run.summary["totals"]["kernels"]
    if warm_ups < 5:  # A later graph is captured between the two recordings, when CUPTI is off.
        assert {"0", "2"} <= {row["path"].split("/")[-1] for row in tool.query(run.folder, "kernel-runs")}
    assert "graphed_update" in tool.gap_codes(run.summary) and "warm_up" not in run.rows("findings", "code")


def test_the_graph_holds_the_same_kernels_wherever_its_capture_falls(tmp_path):
    source = """
        step = trainer(mlp()); warm_up(step, int(os.environ["WARM_UPS"])); graph = graph_of(step)
        while True: graph.replay()
    """
    kernels = []
    for warm_ups in (2, 5):  # The second is captured in the probed step.
        (folder := tmp_path / str(warm_ups)).mkdir()
        run = Run(folder, source.replace('os.environ["WARM_UPS"]', str(warm_ups)), "--stop-after", 20)
        assert run.updates[1] == 20 and run.counts("api") == {"cudaGraphLaunch": 1}
        kernels.append(run.counts("kernels"))
    assert kernels[0] == kernels[1]


def test_a_graph_of_the_passes_with_the_step_outside_it(tmp_path):
    source = """
        model, batch = mlp(), torch.randn(32, 64).cuda()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        passes = lambda: model(batch).sum().backward()
        warm_up(lambda: (optimizer.zero_grad(), passes(), optimizer.step()), 5)
        optimizer.zero_grad(); graph = graph_of(passes)
        for _ in range(30): graph.replay(); optimizer.step()
    """
    run = Run(tmp_path, source)
    assert run.updates == (10, 35) and run.counts("api")["cudaGraphLaunch"] == 1


def test_an_update_that_the_user_names_is_taken_as_it_is(tmp_path):
    source = "step = trainer(mlp()); warm_up(step, 5); graph = graph_of(step)\nfor _ in range(30): graph.replay()"
    run = Run(tmp_path, source, "--update", 3)
    assert run.updates == (3, 35) and run.gaps == {"not_typical"} and len(run.rows("gradients", "key")) == 4


@pytest.mark.parametrize(("sizes", "warm_ups"), [(4, 1), (30, 1), (3, 6)])
def test_a_server_that_captures_a_graph_for_each_batch_size(sizes, warm_ups, tmp_path):
    source = f"""
        model, graphs = mlp(), {{}}
        with torch.no_grad():
            for size in range(2, 2 + {sizes}):
                batch = torch.randn(size, 64).cuda()
                for _ in range({warm_ups}): model(batch)
                graphs[size] = graph_of(lambda: model(batch))
            for _ in range(200): graphs[3].replay()
        torch.cuda.synchronize(); print("done")
    """
    run = Run(tmp_path, source)
    assert (run.counts("api"), run.summary["totals"]["kernels"], run.gaps) == ({"cudaGraphLaunch": 1}, 3, set())
    assert run.summary["provenance"]["phase"] == "infer"


def test_a_model_whose_own_forward_replays_its_graph(tmp_path):
    source = """
        model, batch = mlp(), torch.randn(32, 64).cuda()
        with torch.no_grad():
            model(batch); graph = graph_of(lambda: model(batch))
            model.forward = lambda _: graph.replay()
            for _ in range(40): model(batch)
    """
    run = Run(tmp_path, source)
    assert (run.updates, run.counts("api"), run.summary["totals"]["kernels"]) == ((5, 40), {"cudaGraphLaunch": 1}, 3)


def test_several_updates_of_which_one_sets_up_the_graph(tmp_path):
    source = "step = trainer(mlp()); warm_up(step, 5); graph = graph_of(step)\nfor _ in range(30): graph.replay()"
    run = Run(tmp_path, source, "--updates", 3)
    assert run.counts("api", "--updates", 3) == {"cudaGraphLaunch": 3} and run.gaps == set()


def test_a_model_on_the_second_gpu_leaves_the_first_alone(tmp_path):
    source = """
        step = trainer(mlp("cuda:1"), "cuda:1")
        for _ in range(9): step()
        print(json.dumps([torch._C._cuda_hasPrimaryContext(device) for device in range(2)]))
    """
    run = Run(tmp_path, source, devices=2)
    assert json.loads(run.stdout) == [False, True] and (run.updates, run.gaps) == ((5, 9), set())
    assert [device["device"] for device in run.summary["devices"]] == [1]
    assert run.counts("kernels")["sm90_xmma_gemm"] == GEMMS


RANKS = """
def work(rank):
    dist.init_process_group("nccl", init_method=os.environ["STORE"], rank=rank, world_size=2)
    model = mlp()
    {wrap}
    step = trainer(model)
    for _ in range({steps}): step()
    dist.destroy_process_group()
if __name__ == "__main__":
    torch.multiprocessing.start_processes(work, nprocs=2, start_method={start_method!r}); print("done")
"""
DDP = "model = nn.parallel.DistributedDataParallel(model, device_ids=[0], init_sync=False)"
FSDP2 = "from torch.distributed.fsdp import fully_shard; [fully_shard(part) for part in (model[0], model[2], model)]"


def test_ddp_is_captured_once_it_no_longer_times_itself(tmp_path):
    run = Run(tmp_path, RANKS.format(wrap=DDP, steps=20, start_method="spawn"))
    assert (run.updates, run.gaps - {"late_rank_unproved", "late_rank_unrecorded"}) == ((12, 20), set())
    calls = run.counts("api", "--rank", 0)
    # The collective's stream waits for the gradients, and the optimizer's for the collective.
    assert "cudaEventSynchronize" not in calls and calls["cudaStreamWaitEvent"] == 2
    assert run.counts("kernels")["ncclDevKernel_AllReduce_Sum_f32_RING_LL"] == 2
    assert len(run.rows("gradients", "key")) == 4
    for dump in tool.dumps(run.folder):
        assert "collective {" in dump.read_text() and "collective_end" not in dump.read_text()


def test_a_short_ddp_run_of_forked_workers_says_that_its_update_is_not_typical(tmp_path):
    run = Run(tmp_path, RANKS.format(wrap=DDP, steps=9, start_method="fork"))
    assert run.updates == (5, 9) and "not_typical" in run.gaps and not {"no_clean_exit", "inferred_waits"} & run.gaps
    assert "cudaEventSynchronize" in run.counts("api")


def test_no_address_on_the_stand_in_reads_as_a_nan(tmp_path):
    """FSDP uploads its tensors' addresses, and a later tensor's statistics are then read from that memory."""
    source = """
        step = trainer(mlp())
        for _ in range(9): step()
        blocks = [torch.empty(size << 20, dtype=torch.uint8, device="cuda") for size in (30, 50, 70)]
        print(json.dumps([block.data_ptr() % 2**32 for block in blocks]))
    """
    assert json.loads(Run(tmp_path, source).stdout) == [0, 0, 0]


def test_fsdp2(tmp_path):
    run = Run(tmp_path, RANKS.format(wrap=FSDP2, steps=9, start_method="spawn"))
    assert run.updates == (5, 9) and not run.gaps - {"late_rank_unproved", "late_rank_unrecorded"}
    kernels = run.counts("kernels", "--rank", 0)
    # Each of the two layers is gathered in both passes, and scatters its gradients.
    assert (kernels["ncclDevKernel_AllGather_RING_LL"], kernels["ncclDevKernel_ReduceScatter_Sum_f32_RING_LL"]) == (
        4,
        2,
    )
    tensors = run.rows("tensors", "name", "--rank", 0)
    assert (tensors["0.weight"]["category"], tensors["0.weight"]["bytes"]) == ("parameter", 256 * 64 * 4 // 2)
    assert tensors["0.weight.momentum_buffer"]["category"] == "optimizer_state"


def test_the_probed_steps_shapes_are_joined_to_the_timed_steps_kernels(tmp_path):
    run = Run(tmp_path, "step = trainer(mlp())\nfor _ in range(12): step()\nprint('done')")
    rows = [row for row in tool.query(run.folder, "roofline") if row["class"] == "gemm"]
    assert sum(row["count"] for row in rows) == GEMMS and all(row["flops"] for row in rows)
    assert (
        sum(row["kernel_ns"] for row in rows) == tool.by("class", tool.query(run.folder, "classes"))["gemm"]["total_ns"]
    )


def test_a_read_back_a_pageable_copy_and_each_gemm_are_found_by_line(tmp_path):
    source = """
    model, batch = mlp(), torch.randn(4096, 64)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(8):
        x = batch.to("cuda")
        loss = model(x).sum()
        loss.backward(); optimizer.step(); optimizer.zero_grad()
        loss.item()
    """
    run = Run(tmp_path, source)
    lines = (tmp_path / "train.py").read_text().splitlines()
    gemms = [row for row in tool.query(run.folder, "kernel-runs") if row["class"] == "gemm"]
    assert [lines[row["source"]["line"] - 1].strip() for row in gemms] == ["loss = model(x).sum()"] * GEMMS
    findings = tool.by("code", tool.query(run.folder, "findings"))
    assert lines[findings["pageable_copies"]["source"]["line"] - 1].strip() == 'x = batch.to("cuda")'
    syncs = {lines[row["source"]["line"] - 1].strip() for row in tool.query(run.folder, "syncs")}
    assert syncs <= {'x = batch.to("cuda")', "loss.item()"} and syncs


@pytest.mark.parametrize(
    ("cause", "source"),
    [
        ("growth", "kept.append(torch.empty(30 << 20, dtype=torch.uint8, device='cuda'))"),
        ("peak", "if number == 20: kept = [torch.empty(200 << 20, dtype=torch.uint8, device='cuda') for _ in 'abcd']"),
        # Each 20 MiB segment stays half full.
        (
            "fragmentation",
            "if number == 20: kept = [torch.empty(5 << 20, dtype=torch.uint8, device='cuda') for _ in range(112)][::2];"
            " torch.empty(100 << 20, dtype=torch.uint8, device='cuda')",
        ),
    ],
)
def test_a_failed_allocation_that_the_program_survives(cause, source, tmp_path):
    run = Run(
        tmp_path,
        f"""
        step, kept = trainer(mlp()), []
        torch.cuda.set_per_process_memory_fraction((640 << 20) / torch.cuda.mem_get_info()[1])
        try:
            for number in range(1, 40):
                step()
                {source}
        except torch.OutOfMemoryError as error:
            print(str(error).split(". GPU")[0])
        """,
    )
    found = tool.by("code", run.summary["findings"])["out_of_memory"]
    assert (found["evidence"]["cause"], found["evidence"]["fatal"]) == (cause, False) and "hook_failed" not in run.gaps
    assert "torch.empty" in (tmp_path / "train.py").read_text().splitlines()[found["source"]["line"] - 1]


def test_the_loss_is_watched_without_a_sync(tmp_path):
    run = Run(
        tmp_path,
        """
        import time
        # The stand-in runs memcpys and no kernels.
        def stack(scalars):
            out = torch.empty(len(scalars), device="cuda")
            for index, scalar in enumerate(scalars): out[index].copy_(scalar)
            return out
        torch.stack = stack
        weight = torch.zeros(1, device="cuda", requires_grad=True)
        optimizer = torch.optim.SGD([weight], 0.1)
        losses = [torch.tensor(float("nan") if 20 <= n < 23 else 1.0).cuda().requires_grad_() for n in range(1, 50)]
        for number, loss in enumerate(losses, 1):
            torch.cuda.set_sync_debug_mode("error" if 9 <= number <= 20 else "default")  # A probed step does sync.
            loss.backward(); optimizer.step(); time.sleep(0.1)
        """,
    )
    assert tool.by("code", run.summary["findings"])["non_finite_loss"]["evidence"]["step"] == 20
    assert "hook_failed" not in run.gaps and len(list(run.folder.glob("nan-step-*/*.jsonl"))) == 1


def test_a_block_attaches_after_cuda_has_started(tmp_path):
    source = """
step = trainer(mlp())
step()
import tracegraph
counts = []
for steps in (1, 3):
    with tracegraph.profile() as p:
        for _ in range(steps): step()
    counts.append(sum(row["count"] for row in p.query("classes", select="gemm").rows))
print(json.dumps(counts))
"""
    variables = standin_gpu.variables() | {"PYTHONPATH": tool.BUILD / "lib" / "python"}
    result = tool.execute([standin_gpu.TORCH_PYTHON, "-c", PRELUDE + source], env=variables, cwd=tmp_path)
    assert json.loads(result.stdout) == [GEMMS, 3 * GEMMS]
