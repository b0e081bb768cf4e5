"""Writes dumps of any shape, one event after another, for the benchmarks of growth."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Record = dict[str, object]
MAIN_THREAD = 1
CALL_NS = 3000
LATENCY_NS = 500  # From a launch to its kernel, and from a kernel's end to the return of a sync.


class Dump:
    """One process. `now` is its CPU's clock, which each call moves on."""

    def __init__(self, **header: object) -> None:
        self.header = header
        self.records: list[Record] = []
        self.now = 0
        self.idle_from: dict[int, int] = {}  # By stream.
        self.gpu_idle_from = 0
        self._names: dict[str, int] = {}
        self._open: dict[int, list[Record]] = {}  # Each thread's spans.
        self._calls = self._spans = self._steps = 0

    def add(self, kind: str, **fields: object) -> Record:
        self.records.append({"kind": kind, **fields})
        return self.records[-1]

    def name(self, text: str) -> int:
        if text not in self._names:
            self._names[text] = len(self._names) + 1
            self.add("name", id=self._names[text], text=text)
        return self._names[text]

    def span(self, name: str, tid: int = MAIN_THREAD, **fields: object) -> Record:
        self._spans += 1
        return self.add("span", id=self._spans, tid=tid, name=self.name(name), start_ns=self.now, **fields)

    def push(self, name: str, tid: int = MAIN_THREAD) -> None:
        stack = self._open.setdefault(tid, [])
        stack.append(self.span(name, tid, **({"parent": stack[-1]["id"]} if stack else {})))
        self.now += 100

    def pop(self, tid: int = MAIN_THREAD) -> None:
        self._open[tid].pop()["end_ns"] = self.now + 100
        self.now += 200

    @contextmanager
    def range(self, name: str, tid: int = MAIN_THREAD) -> Iterator[None]:
        self.push(name, tid)
        yield
        self.pop(tid)

    @contextmanager
    def step(self) -> Iterator[None]:
        start = self.now
        with self.range("step"):
            yield
        self._steps += 1
        self.add("update", number=self._steps, state="captured", tid=MAIN_THREAD, start_ns=start, end_ns=self.now)

    def call(self, name: str, until: int = 0, tid: int = MAIN_THREAD) -> None:
        self._calls += 1
        start, self.now = self.now, max(self.now + CALL_NS, until)
        self.add("call", tid=tid, name=self.name(name), correlation=self._calls, start_ns=start, end_ns=self.now - 100)

    def on_gpu(self, kind: str, device: int = 0, **fields: object) -> None:
        """A record of the last call's."""
        self.add(kind, correlation=self._calls, device=device, context=device + 1, **fields)

    def run(self, name: str = "gemm", stream: int = 7, ns: int = 5000, device: int = 0) -> None:
        """A kernel of the last call's."""
        start = max(self.now, self.idle_from.get(stream, 0)) + LATENCY_NS
        self.idle_from[stream] = start + ns
        self.gpu_idle_from = max(self.gpu_idle_from, start + ns)
        self.on_gpu("kernel", device, stream=stream, name=self.name(name), start_ns=start, end_ns=start + ns)

    def launch(
        self, name: str = "gemm", stream: int = 7, ns: int = 5000, device: int = 0, tid: int = MAIN_THREAD
    ) -> None:
        self.call("cudaLaunchKernel", tid=tid)
        self.run(name, stream, ns, device)

    def sync(self, stream: int = 7, tid: int = MAIN_THREAD) -> None:
        self.call("cudaStreamSynchronize", self.idle_from.get(stream, 0) + LATENCY_NS, tid)
        self.on_gpu("sync", stream=stream, type="stream")

    def sync_device(self) -> None:
        self.call("cudaDeviceSynchronize", self.gpu_idle_from + LATENCY_NS)
        self.on_gpu("sync", type="context")

    def probe(self, kind: str, **fields: object) -> None:
        self.now += 50
        self.add("probe", tid=MAIN_THREAD, time_ns=self.now, text=f"{kind} {json.dumps(fields)}")

    def write(self, path: Path) -> None:
        header: Record = {"kind": "header", "schema": "tracegraph/dump/1", "mode": "between", "marker": "step"}
        header |= {"simulated": True, "device_tracing": True, "start_ns": 0, "end_ns": self.now} | self.header
        seal: Record = {"kind": "seal", "records": len(self.records) + 1, "losses": {}}
        records = [header, *self.records, seal, {"kind": "end", "reason": "exit"}]
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
