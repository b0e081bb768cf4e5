"""How the cost of each command grows with traces of awkward shapes: each at N and at 10 N, where linear is 10."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from dumps import Dump, Record
from measure import TRACEGRAPH, Words, cost

N = 3000
Shape = Callable[[Path, int], None]
SHAPES: dict[str, Shape] = {}


def shape(write: Shape) -> Shape:
    SHAPES[write.__name__.replace("_", "-")] = write
    return write


def one_step(fill: Callable[[Dump, int], None]) -> None:
    def write(path: Path, size: int) -> None:
        dump = Dump()
        with dump.step():
            fill(dump, size)
            dump.sync_device()
        dump.write(path)

    write.__name__ = fill.__name__
    shape(write)


def word(number: int) -> str:
    """A name without digits, which would be folded away."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


@one_step
def distinct_names(dump: Dump, size: int) -> None:
    for number in range(size):
        with dump.range(f"load_{word(number)}"):
            dump.now += 200_000
            dump.launch(f"kernel_{word(number)}")
            dump.sync()


@one_step
def streams_and_device_syncs(dump: Dump, size: int) -> None:
    for number in range(size):
        dump.launch(stream=10 + number)
        dump.sync_device()


@one_step
def pool_of_streams(dump: Dump, size: int) -> None:
    for number in range(size):
        dump.launch(stream=10 + number % 128)
        dump.sync_device()


@one_step
def streams_and_stream_syncs(dump: Dump, size: int) -> None:
    for number in range(size):
        dump.launch(stream=10 + number)
        dump.sync(10 + number)


@one_step
def streams_and_frees(dump: Dump, size: int) -> None:
    for number in range(size):
        dump.launch(stream=10 + number)
        dump.call("cudaFree", dump.gpu_idle_from + 500)


@one_step
def blocking_streams(dump: Dump, size: int) -> None:
    dump.add("context", context=1, device=0, null_stream=7)
    dump.add("stream", stream=7, context=1, type="null")
    for number in range(size):
        dump.add("stream", stream=10 + number, context=1, type="blocking")
        for stream in (10 + number, 7):
            dump.idle_from[stream] = dump.gpu_idle_from
            dump.launch(stream=stream)


@one_step
def wide_graph(dump: Dump, size: int) -> None:
    dump.call("cudaGraphLaunch")
    for number in range(size):
        dump.now += 100
        dump.run(stream=10 + number, ns=3000 + number % 7 * 500)


@one_step
def threads(dump: Dump, size: int) -> None:
    for tid in range(10, 10 + size):
        with dump.range("request", tid):
            dump.launch(tid=tid, ns=600_000)
            dump.call("cudaHostAlloc", dump.gpu_idle_from, tid)
            dump.sync(tid=tid)


@one_step
def overlapping_ranges(dump: Dump, size: int) -> None:
    for _ in range(size):
        dump.span("request", end_tid=2, end_ns=dump.now + size * 1500)
        dump.launch(ns=2000)
    dump.now += size * 1500


@one_step
def deep_nesting(dump: Dump, size: int) -> None:
    for _ in range(size // 4):
        dump.push("recurse")
        dump.launch()
    for _ in range(size // 4):
        dump.launch()
        dump.pop()


@one_step
def devices(dump: Dump, size: int) -> None:
    for number in range(size):
        device = number % (size // 100)
        dump.launch(stream=7 + device, device=device)


@one_step
def allocations(dump: Dump, size: int) -> None:
    for kind, call in (("alloc", "cudaMalloc"), ("free", "cudaFree")):
        for number in range(size):
            with dump.range(f"layer_{word(number % 100)}"):
                dump.call(call)
                dump.on_gpu(kind, address=hex(number + 1 << 21), bytes=1 << 20, memory="device", time_ns=dump.now - 200)
                dump.launch()


@one_step
def modules(dump: Dump, size: int) -> None:
    for number in range(size):
        name = f"layers.{number // 64}.experts.{number % 64}"
        dump.probe("module", name=name, type="Linear", span_name=name)
        dump.probe("parameter", name=f"{name}.weight", shape=[8, 8], dtype="float32", bytes=256, requires_grad=True)
        with dump.range(name):
            dump.launch()
        dump.probe("gradient", key=f"{name}.weight", norm=number % 2)


@shape
def steps_with_threads(path: Path, size: int) -> None:
    dump = Dump()
    for tid in range(10, 10 + size // 3):
        with dump.step():
            with dump.range("request", tid):
                dump.launch(tid=tid)
            dump.sync()
    dump.write(path)


@shape
def ranks(path: Path, size: int) -> None:
    path.mkdir()
    for rank in range(size // 30):
        dump = Dump(rank=rank, world_size=size // 30, job="job", host=f"node{rank}")
        with dump.step():
            for number in range(20):
                dump.now = 1000 + 100_000 * number
                dump.launch(ns=50_000 if rank == 1 else 20_000)
                dump.launch("ncclDevKernel_AllReduce_Sum_f32", ns=dump.now + 80_000 - dump.gpu_idle_from)
                dump.sync()
        dump.write(path / f"rank{rank}.tracegraph.jsonl")


@shape
def processes_in_csv(path: Path, size: int) -> None:
    calls = ["Start (ns),Duration (ns),Name,Result,CorrID,Pid,Tid,T-Pri,Thread Name"]
    work = ["Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Device,Ctx,Strm,Name"]
    for launch in range(size * 4):
        process, correlation = divmod(launch, 200)
        calls.append(f"{launch * 10_000},2000,cudaLaunchKernel,0,{correlation},{process + 9},{process + 9},20,main")
        work.append(f"{launch * 10_000 + 3000},4000,{correlation},1,1,1,32,1,1,A100 (0),{process + 1},7,gemm")
    path.write_text("\n".join([*calls, "", *work, ""]))


@shape
def python_frames(path: Path, size: int) -> None:
    def event(category: str, name: str, start: int, length: int, tid: int = 1, **args: object) -> Record:
        pid = 0 if category == "kernel" else 1
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": pid,
            "tid": tid,
            "ts": start,
            "dur": length,
            "args": args,
        }

    events = [event("user_annotation", "ProfilerStep#1", 0, 20 * size + 20)]
    for number in range(1, size + 1):
        events += [
            event("python_function", f"layer{number}.py(1): forward", 20 * number, 18),
            event("cuda_runtime", "cudaLaunchKernel", 20 * number + 2, 3, correlation=number),
            event("kernel", "gemm", 20 * number + 6, 5, 7, correlation=number, device=0, stream=7),
        ]
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))


def commands(path: Path) -> dict[str, Words]:
    return {
        "summary": ["summary", path],
        "report": ["report", path, "--output", f"{path}.report"],
        "view": ["view", path, "--output", f"{path}.html"],
        "digest": ["digest", path, "--output", f"{path}.digest{'/' if path.is_dir() else ''}"],
        "sqlite": ["export", path, "--rank", "0", "--to", "sqlite", "--output", f"{path}.db"],
        "compare": ["compare", path, path],
    }


def report() -> None:
    for name, write in SHAPES.items():
        scratch = Path(tempfile.mkdtemp())
        costs = []
        for size in (N, 10 * N):
            write(path := scratch / str(size), size)
            asked = commands(path)
            costs.append(
                {each: cost([TRACEGRAPH, *words], runs=3 if size == N else 1) for each, words in asked.items()}
            )
        shutil.rmtree(scratch)
        few, many = costs
        ratios = ", ".join(f"{each} {many[each].seconds / few[each].seconds:.1f}" for each in few)
        memory = max(many[each].mebibytes / few[each].mebibytes for each in few)
        print(f"{name}: times the time: {ratios}; at most {memory:.1f} times the memory; summary in {many['summary']}")
