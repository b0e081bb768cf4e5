"""Turns one process of an Nsight Systems export into a script that happens again, at the recorded times."""

from collections import defaultdict

from support.script import Script


class Recording:
    def __init__(self, database):
        self.database = database
        self.tables = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
        self.strings = dict(map(tuple, database.execute("SELECT id, value FROM StringIds")))
        self.threads = {}  # The recording's thread ids, and the player's numbers for them.

    def rows(self, table, pid=None):
        table = table if table in self.tables else f"CUPTI_ACTIVITY_KIND_{table}"
        rows = map(dict, self.database.execute(f"SELECT * FROM {table}")) if table in self.tables else []
        return [row for row in rows if pid in (None, pid_of(row))]

    def pids(self):
        return sorted({pid_of(row) for row in self.rows("RUNTIME")})

    def kernel_name(self, row):
        """What CUPTI would have given. One old export kept only the demangled name."""
        return self.strings[row.get("mangledName") or row["demangledName"]]

    def script(self, pid):
        events = sorted([*self.range_events(pid), *self.call_events(pid)], key=lambda event: event[0])
        script = Script()
        thread = None
        for (time, *_), tid, lines in events:
            if tid != thread:
                script.add("thread", id=self.threads.setdefault(tid, len(self.threads)))
                thread = tid
            script.wait(time - script.now)
            for verb, fields in lines:
                script.add(verb, **fields)
        for tid, number in self.threads.items():
            script.add("thread", id=number).add("name_thread", name=tid & 0xFFFFFF)
        ends = [row["end"] for table in ("KERNEL", "MEMCPY", "MEMSET") for row in self.rows(table, pid)]
        return script.wait(max(0, max(ends) - script.now) + 1)

    def range_events(self, pid):
        """At one instant: ends of calls, pops (inner first), pushes (outer first), starts of calls."""
        rows = self.rows("NVTX_EVENTS", pid)
        text = {id(row): row["text"] or self.strings.get(row["textId"], "") for row in rows}
        domains = {row["domainId"]: text[id(row)] for row in rows if row["eventType"] == 75}
        for number, row in enumerate(rows):
            if row["eventType"] in (59, 60):
                fields = {"domain": domains.get(row["domainId"]), "id": number}
                begin, end = ("push", "pop") if row["eventType"] == 59 else ("start", "end")
                yield (row["start"], 2, -row["end"]), row["globalTid"], [(begin, fields | {"name": text[id(row)]})]
                yield (row["end"], 1, -row["start"]), row["globalTid"], [(end, fields)]

    def call_events(self, pid):
        work = self.work_by_correlation(pid)
        for row in self.rows("RUNTIME", pid):
            lines = [("enter", {"name": self.strings[row["nameId"]], "correlation": row["correlationId"]})]
            for verb, record, fields in work[row["correlationId"]]:
                start = record.get("start", row["start"])
                times = {"after": start - row["start"], "for_": record.get("end", start) - start}
                queue = {"device": record["deviceId"], "context": record["contextId"], "stream": record["streamId"]}
                lines.append((verb, fields | times | queue))
            yield (row["start"], 3, -row["end"]), row["globalTid"], lines
            yield (row["end"], 0, -row["start"]), row["globalTid"], [("leave", {"result": row["returnValue"]})]

    def work_by_correlation(self, pid):
        def copy(row):  # Nsight counts memory kinds from pageable, and CUPTI from unknown.
            kinds = {"source": (row["srcKind"] + 1) % 8, "destination": (row["dstKind"] + 1) % 8}
            return kinds | {"bytes": row["bytes"], "direction": row["copyKind"]}

        def event(row):
            return {"type": row.get("syncType"), "event": row["eventId"], "event_sync": row.get("eventSyncId")}

        work = defaultdict(list)
        for table, verb, fields in [
            ("KERNEL", "kernel", lambda row: {"name": self.kernel_name(row), "grid": row["gridX"]}),
            ("MEMCPY", "copy", copy),
            ("MEMSET", "fill", lambda row: {"bytes": row["bytes"]}),
            ("SYNCHRONIZATION", "sync", event),
            ("CUDA_EVENT", "event", event),
        ]:
            for row in self.rows(table, pid):
                work[row["correlationId"]].append((verb, {"deviceId": None} | row, fields(row)))
        return work


def pid_of(row):
    return ((row.get("globalPid") or row.get("globalTid") or 0) >> 24) & 0xFFFFFF
