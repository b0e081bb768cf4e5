"""Writes small Chrome traces and Nsight exports as their profilers do. Times are in microseconds."""

import itertools
import json
import sqlite3


def event(name, start, length, category=None, pid=100, tid=100, **arguments):
    fields = {"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": start, "dur": length, "args": arguments}
    return fields | ({"cat": category} if category else {})


def process(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "tid": 0, "args": {"name": name}}


def thread(pid, tid, name):
    return {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}


def save(path, events, **top):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(top | {"traceEvents": events}))
    return path


class Kineto:
    def __init__(self, pid=100, device=0, device_pid=None):
        self.events = []
        self.pid, self.device, self.device_pid = pid, device, device if device_pid is None else device_pid
        self.ids = itertools.count(1)

    def span(self, name, start, length, category="user_annotation", tid=100, **arguments):
        self.events.append(event(name, start, length, category, self.pid, tid, **arguments))
        return self

    def operator(self, name, start, length):
        return self.span(name, start, length, "cpu_op")

    def call(self, name, start, length, category="cuda_runtime", tid=100):
        self.correlation = next(self.ids)
        return self.span(name, start, length, category, tid, correlation=self.correlation)

    def work(self, name, start, length, category="kernel", stream=7, **arguments):
        arguments = {
            "device": self.device,
            "stream": stream,
            "correlation": getattr(self, "correlation", 0),
        } | arguments
        self.events.append(event(name, start, length, category, self.device_pid, stream, **arguments))
        return self

    def launch(self, name, at, start, length, **arguments):
        return self.call("cudaLaunchKernel", at, 5).work(name, start, length, **arguments)

    def instant(self, name, at, scope="t", **arguments):
        self.events.append(
            {"ph": "i", "s": scope, "name": name, "pid": self.pid, "tid": 100, "ts": at, "args": arguments}
        )
        return self

    def steps(self, count, body, length=1000):
        for number in range(count):
            self.span(f"ProfilerStep#{number}", length * (number + 1), length)
            body(length * (number + 1))
        return self

    def save(self, path, **top):
        return save(path / "trace.json" if path.is_dir() else path, self.events, **top)


class Nsight:
    PID = 50
    PROCESS = PID << 24
    THREAD = PROCESS + 51

    def __init__(self):
        self.tables = {"CUPTI_ACTIVITY_KIND_KERNEL": []}
        self.strings = {}
        self.correlation = 0

    def row(self, table, **cells):
        self.tables.setdefault(table, []).append(cells)
        return self

    def timed(self, table, start, end, **cells):
        return self.row(table, start=round(start * 1000), end=round(end * 1000), **cells)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings) + 1)

    def range(self, name, start, end):
        return self.timed("NVTX_EVENTS", start, end, eventType=59, globalTid=self.THREAD, text=name, domainId=0)

    def call(self, name, start, end):
        self.correlation += 1
        cells = {
            "globalTid": self.THREAD,
            "correlationId": self.correlation,
            "nameId": self.string(name),
            "returnValue": 0,
        }
        return self.timed("CUPTI_ACTIVITY_KIND_RUNTIME", start, end, **cells)

    def of_call(self, device, stream):
        return {
            "deviceId": device,
            "contextId": 1,
            "streamId": stream,
            "correlationId": self.correlation,
            "globalPid": self.PROCESS,
        }

    def launch(self, name, at, start, end, device=0, stream=7):
        self.call("cudaLaunchKernel_v7000", at, at + 5)
        return self.timed(
            "CUPTI_ACTIVITY_KIND_KERNEL", start, end, **self.of_call(device, stream), demangledName=self.string(name)
        )

    def record(self, at, stream, device=0):
        self.call("cudaEventRecord_v3020", at, at + 2)
        return self.row("CUPTI_ACTIVITY_KIND_CUDA_EVENT", **self.of_call(device, stream), eventId=5, eventSyncId=1)

    def sync(self, start, end, stream=None):
        """For the stream, or else for the event. Nsight writes device 0 on all of these."""
        self.call("cudaStreamSynchronize_v3020" if stream else "cudaEventSynchronize_v3020", start, end)
        cells = self.of_call(0, stream or 2**32 - 1) | {"syncType": 3 if stream else 1, "eventId": 5, "eventSyncId": 1}
        return self.timed("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", start + 1, end - 1, **cells)

    def save(self, folder, suffix=""):
        path = folder / "export.sqlite"
        tables = {name + suffix: rows for name, rows in self.tables.items() if rows}
        tables["StringIds"] = [{"id": number, "value": text} for text, number in self.strings.items()]
        with sqlite3.connect(path) as database:
            for name, rows in tables.items():
                database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
                database.executemany(
                    f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", [list(row.values()) for row in rows]
                )
        return path
