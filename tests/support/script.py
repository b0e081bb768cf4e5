"""Writes scripts for tests/standin/player.cc, and plays them under the library."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from support import tool

US = 1_000
MS = 1_000_000
LAUNCH = "cudaLaunchKernel_v7000"


@dataclass(frozen=True)
class Flavour:
    """One build of the library and of the programs that load it: plain, or with a sanitizer."""

    name: str

    @property
    def library(self):
        return tool.LIBRARY if self.name == "plain" else self.program("libtracegraph_inject.so")

    def program(self, name):
        return tool.BUILD / "tests" / self.name / name

    def standin(self, version="13.0"):
        return self.program(f"cupti-{version}") / f"libcupti.so.{version[:2]}"

    def variables(self, folder, **options):
        """Those that load the library. `options` are TRACEGRAPH_* variables."""
        return {f"TRACEGRAPH_{name.upper()}": value for name, value in options.items()} | {
            "CUDA_INJECTION64_PATH": self.library,
            "NVTX_INJECTION64_PATH": self.library,
            "TRACEGRAPH_OUTPUT": folder,
            "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0",
            # GCC 12's leak checker crashes on the thread-local storage of a library that was opened at run time.
            "ASAN_OPTIONS": "intercept_tls_get_addr=0",
        }

    def run(self, command, folder, env=None, status=0, **options):
        result = tool.execute(command, env=self.variables(folder, **options) | (env or {}), status=status)
        assert "Sanitizer" not in result.stderr and "internal error" not in result.stderr, result.stderr
        return result


PLAIN = Flavour("plain")


@dataclass
class Played:
    folder: Path
    stderr: str
    cupti_calls: list  # Of (function, argument, "main" or "other").


class Script:
    """Starts with CUDA initialised and the clock standing at 0. `wait` moves it on."""

    def __init__(self, init=True, **settings):
        self.lines = []
        self.now = 0
        self.wait(0)
        if init:
            self.init(**settings)

    def add(self, verb, **fields):
        def escape(value):
            return re.sub(r"[\\\t\n\r]", lambda match: f"\\x{ord(match[0]):02x}", str(value))

        given = [f"{key.rstrip('_')}={escape(value)}" for key, value in fields.items() if value is not None]
        self.lines.append("\t".join([verb, *given]))
        return self

    def init(self, **settings):
        self.add("load_cupti")
        for name, value in settings.items():
            self.add("set", name=name, value=value)
        return self.add("init").add("device", name="Stand-in GPU").add("context")

    def wait(self, ns):
        self.now += ns
        return self.add("at", ns=self.now)

    @contextlib.contextmanager
    def range(self, name, domain=None):
        self.add("push", name=name, domain=domain).wait(US)
        yield
        self.wait(US).add("pop", domain=domain)

    @contextlib.contextmanager
    def thread(self, number):
        self.add("thread", id=number)
        yield
        self.add("thread", id=0)

    @contextlib.contextmanager
    def call(self, name, **fields):
        """A call of 2 us, with what it does at its start."""
        self.add("enter", name=name, **fields)
        yield
        self.wait(2 * US).add("leave")

    def does(self, call, verb, **fields):
        with self.call(call):
            self.add(verb, **fields)

    def launch(self, name="kernel", after=US, for_=10 * US, **fields):
        with self.call(LAUNCH):
            self.add("driver_launch", symbol=name).add("kernel", name=name, after=after, for_=for_, **fields)

    def steps(self, count, body=None, name="step"):
        """Each step launches one kernel, or runs `body(number)`, and is followed by a pause of 100 us."""
        for number in range(1, count + 1):
            with self.range(name):
                body(number) if body else self.launch()
            self.wait(100 * US)
        return self

    def play(self, work, flavour=PLAIN, version="13.0", env=None, status=0, **options):
        work.mkdir(parents=True, exist_ok=True)
        (work / "script").write_text("\n".join(self.lines) + "\n")
        log = work / "cupti.log"
        log.touch()
        variables = {"STANDIN_CUPTI": flavour.standin(version), "STANDIN_LOG": log} | (env or {})
        result = flavour.run([flavour.program("player"), work / "script"], work / "out", variables, status, **options)
        calls = [
            (name, int(argument), thread) for name, argument, thread in map(str.split, log.read_text().splitlines())
        ]
        return Played(work / "out", result.stderr, calls)
