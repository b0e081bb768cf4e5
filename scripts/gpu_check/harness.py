"""Runs one check at a time, so that a hang or a crash costs only that check."""

import contextlib
import dataclasses
import enum
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parent / "programs"
Words = Sequence[object]
Json = dict[str, Any]

# With less left than this, a check is not begun.
_LEAST_SECONDS = 3
_KEPT_VARIABLES = ("TRACEGRAPH_CUPTI",)
_FOREIGN_VARIABLES = ("TRACEGRAPH_", "CUDA_INJECTION", "NVTX_INJECTION", "SLURM_", "OMPI_", "PMI", "RANK", "WORLD_SIZE")


class State(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    MISSED = "missed"  # It works, and costs more than the goal.
    UNRESOLVED = "unresolved"  # It works, and its runs fall on both sides of the goal.
    MEASURED = "measured"  # Any answer is acceptable.
    SKIPPED = "skipped"


class Failure(Exception):
    pass


class Skip(Exception):
    pass


class OutOfTime(Exception):
    pass


@dataclasses.dataclass
class Outcome:
    state: State
    detail: str
    figures: Json = dataclasses.field(default_factory=dict)
    seconds: float = 0
    evidence: list[Path] = dataclasses.field(default_factory=list)  # Dumps, and the log of a check that failed.


@dataclasses.dataclass(frozen=True)
class Check:
    name: str
    question: str
    run: Callable[["Trial"], Outcome]
    seconds: float = 30  # After which it is taken to hang.
    packages: tuple[str, ...] = ()
    runs_simulated: bool = True


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def _kill_session(session: int) -> None:
    """Not only the group: launchers put their workers in groups of their own."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) == session:
                os.kill(int(name), signal.SIGKILL)


def execute(words: Words, env: Mapping[str, str], folder: Path, seconds: float) -> "subprocess.CompletedProcess[str]":
    """Output goes to files, since a process that is stuck in the driver would keep a pipe open."""
    command = [str(word) for word in words]
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        process = subprocess.Popen(
            command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
        )
        try:
            status = process.wait(max(seconds, 0))
        except subprocess.TimeoutExpired:
            err.seek(0)
            raise OutOfTime(f"{' '.join(command)}\n{err.read()[-2000:]}") from None
        finally:
            _kill_session(process.pid)
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, status, out.read(), err.read())


class Machine:
    def __init__(self, prefix: Path, programs: Path, python: str, scratch: Path) -> None:
        self.tracegraph = prefix / "bin" / "tracegraph"
        self.programs = programs
        self.python = os.path.abspath(shutil.which(python) or python)
        self.scratch = scratch
        self.env = {
            name: value
            for name, value in os.environ.items()
            if name in _KEPT_VARIABLES or not name.startswith(_FOREIGN_VARIABLES)
        } | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(prefix / "lib" / "python"), os.getenv("PYTHONPATH")])),
            "TMPDIR": str(scratch),
            "TORCHINDUCTOR_CACHE_DIR": str(scratch / "inductor"),
            "TRITON_CACHE_DIR": str(scratch / "triton"),
            "CUPY_CACHE_DIR": str(scratch / "cupy"),
        }
        found, text = self._ask([prefix / "lib" / "tracegraph-check", "describe"])
        self.gpu: str | None = text if found else None
        self.no_gpu: str | None = None if found else text
        self.simulated = "STANDIN_CUPTI" in self.env
        self.version = self._ask([self.tracegraph, "--version"])[1]
        found, text = self._ask([self.python, PROGRAMS / "installed.py"])
        installed = json.loads(text.splitlines()[0]) if found else {"packages": {}, "cuptis": []}
        self.packages: dict[str, str] = installed["packages"]
        self.cuptis: list[str] = installed["cuptis"]
        # The compiled programs bring no CUPTI. Without a toolkit, a wheel's has to serve.
        self.cupti_for_programs = self.env.get("TRACEGRAPH_CUPTI") or next(iter(self.cuptis), "")

    def _ask(self, words: Words) -> tuple[bool, str]:
        try:
            result = execute(words, self.env, self.scratch, 30)
        except (OSError, OutOfTime) as error:
            return False, f"{words[0]} did not answer: {error}"
        return result.returncode == 0, (result.stdout + result.stderr).strip()


@dataclasses.dataclass
class Capture:
    trial: "Trial"
    folder: Path
    printed: Json

    def summary(self) -> Json:
        return self.trial.ask("summary", self.folder)

    def query(self, kind: str) -> list[Json]:
        return list(self.trial.ask("query", self.folder, "--kind", kind, "--limit", 10**6)["rows"])

    def gaps(self) -> dict[str, str]:
        return {gap["code"]: gap["message"] for gap in self.summary()["gaps"]}

    def records(self, kind: str) -> Iterator[Json]:
        for dump in self.folder.glob("*.tracegraph.jsonl"):
            yield from (record for record in map(json.loads, dump.read_text().splitlines()) if record["kind"] == kind)


class Trial:
    """One run of a check."""

    def __init__(self, machine: Machine, folder: Path, deadline: float) -> None:
        self.machine = machine
        self.folder = folder
        self.deadline = deadline
        self.log = folder / "log.txt"
        self.dumps: list[Path] = []

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def program(self, name: str, *words: object) -> list[object]:
        if not (self.machine.programs / name).exists():
            raise Skip(f"{name} is missing: this check was packed without nvcc")
        return [self.machine.programs / name, *words]

    def scenario(self, name: str) -> list[object]:
        return self.program("tracegraph-scenarios", name)

    def script(self, name: str, *words: object) -> list[object]:
        return [self.machine.python, PROGRAMS / name, *words]

    def execute(self, words: Words, may_fail: bool = False, **variables: str) -> "subprocess.CompletedProcess[str]":
        result = execute(words, self.machine.env | variables, self.folder, self.seconds_left())
        with self.log.open("a") as log:
            log.write(f"$ {' '.join(result.args)}\n{result.stdout[-4000:]}{result.stderr[-8000:]}\n")
        if result.returncode != 0 and not may_fail:
            last = (result.stderr.strip() or result.stdout.strip()).splitlines()[-8:]
            name = " ".join(Path(word).name for word in result.args[-3:])
            raise Failure("\n".join([f"`{name}` ended with status {result.returncode}", *last]))
        return result

    def bare(self, words: Words, **variables: str) -> Json:
        """Runs a program without tracegraph. Returns the JSON that it prints."""
        return _printed(self.execute(words, False, **variables).stdout)

    def capture(self, words: Words, *flags: object, keep: bool = True, **variables: str) -> Capture:
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self.folder))
        if words[0] != self.machine.python:
            variables.setdefault("TRACEGRAPH_CUPTI", self.machine.cupti_for_programs)
        try:
            command = [self.machine.tracegraph, "run", *flags, "--output", folder, "--", *words]
            return Capture(self, folder, _printed(self.execute(command, False, **variables).stdout))
        finally:
            if keep:
                self.dumps += folder.glob("*.tracegraph.jsonl")

    def ask(self, *words: object, may_fail: bool = False, **variables: str) -> Json:
        command = [self.machine.tracegraph, *words, "--format", "json"]
        return dict(json.loads(self.execute(command, may_fail, **variables).stdout))


def _printed(stdout: str) -> Json:
    return dict(json.loads(next((line for line in reversed(stdout.splitlines()) if line.startswith("{")), "{}")))


def _attempt(check: Check, trial: Trial, cut_short: bool) -> Outcome:
    try:
        return check.run(trial)
    except Skip as reason:
        return Outcome(State.SKIPPED, str(reason))
    except Failure as reason:
        return Outcome(State.FAILED, str(reason))
    except OutOfTime as command:
        if cut_short:
            return Outcome(State.SKIPPED, "the time ran out while it was running; give more with --minutes")
        return Outcome(State.FAILED, f"it was still running after {check.seconds:g} s, in\n{command}")
    except Exception as error:
        return Outcome(State.FAILED, f"the check itself broke: {error!r}\n{traceback.format_exc()}")


def run_check(check: Check, machine: Machine, deadline: float) -> Outcome:
    began = time.monotonic()
    if absent := [package for package in check.packages if package not in machine.packages]:
        return Outcome(State.SKIPPED, f"{machine.python} lacks {' and '.join(absent)}")
    if machine.simulated and not check.runs_simulated:
        return Outcome(State.SKIPPED, "the stand-ins cannot run it")
    if deadline - began < _LEAST_SECONDS:
        return Outcome(State.SKIPPED, "no time was left; give more with --minutes, or choose it with --only")
    trial = Trial(machine, Path(tempfile.mkdtemp(dir=machine.scratch)), min(deadline, began + check.seconds))
    outcome = _attempt(check, trial, cut_short=trial.deadline == deadline)
    outcome.seconds = round(time.monotonic() - began, 1)
    outcome.evidence = trial.dumps + ([trial.log] if outcome.state == State.FAILED and trial.log.exists() else [])
    return outcome
