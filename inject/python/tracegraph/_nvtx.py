"""An NVTX client of our own, since PyTorch's CPU builds have none.

It does what NVTX's headers do: it loads the library that NVTX_INJECTION64_PATH names, and lets it fill in a table of
functions. So any NVTX tool works, and with none there is no client.
"""

from __future__ import annotations

import ctypes
import functools
import json
import os
from ctypes import POINTER, PYFUNCTYPE, c_char_p, c_int, c_int32, c_uint, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

# The bits of an answer.
CAPTURED = 1
ARMED = 2
DONE = 4
AGAIN = 8

_SIGNATURE = 0x7467
_CALLBACKS_TABLE = 1
_CORE, _CORE2 = 1, 5
_SLOTS = 16


class _Event(ctypes.Structure):
    _fields_ = (
        ("version", c_uint16),
        ("size", c_uint16),
        ("category", c_uint32),
        ("color_type", c_int32),
        ("color", c_uint32),
        ("payload_type", c_int32),
        ("reserved", c_int32),
        ("payload", c_uint64),
        ("message_type", c_int32),
        ("message", c_char_p),
    )


def _event(text: bytes) -> _Event:
    return _Event(version=3, size=ctypes.sizeof(_Event), message_type=1, message=text)


class Client:
    def __init__(self, path: str) -> None:
        slots = {module: (c_void_p * _SLOTS)() for module in (_CORE, _CORE2)}
        step = ctypes.sizeof(c_void_p)
        tables = {
            module: (c_void_p * (_SLOTS + 1))(*(ctypes.addressof(array) + i * step for i in range(_SLOTS)))
            for module, array in slots.items()
        }

        def get_module_table(module: int, table: Any, size: Any) -> int:
            if module not in tables:
                return 0
            table[0], size[0] = ctypes.addressof(tables[module]), _SLOTS
            return 1

        getter = PYFUNCTYPE(c_int, c_int, POINTER(c_void_p), POINTER(c_uint))(get_module_table)
        callbacks = (c_void_p * 2)(2 * step, ctypes.cast(getter, c_void_p))
        export = PYFUNCTYPE(c_void_p, c_uint32)(
            lambda id: ctypes.addressof(callbacks) if id == _CALLBACKS_TABLE else None
        )
        self._kept = (slots, tables, getter, callbacks, export)
        if not ctypes.PyDLL(path).InitializeInjectionNvtx2(export):
            raise OSError("the tool declined")

        # The calls are too short to be worth releasing the interpreter's lock for.
        def function(module: int, slot: int, *types: Any) -> Any:
            if not (address := slots[module][slot]):
                raise OSError("the tool lacks a function")
            return PYFUNCTYPE(*types)(address)

        self.start = function(_CORE, 5, c_uint64, c_char_p)
        self.end = function(_CORE, 7, None, c_uint64)
        self._mark = function(_CORE2, 1, None, c_void_p, POINTER(_Event))
        self._start_in_domain = function(_CORE2, 2, c_uint64, c_void_p, c_void_p)
        self._domain = function(_CORE2, 12, c_void_p, c_char_p)(b"tracegraph")
        self._requests: list[_Event] = []
        self.state = self.request("state")
        answer = self.state()
        function(_CORE2, 3, None, c_void_p, c_uint64)(self._domain, answer)
        self.ours = answer >> 48 == _SIGNATURE
        self.update = self.request("update")
        self.states_batches = False  # The program says how large its batches are, so the hooks do not.

    def request(self, text: str) -> functools.partial[int]:
        """A function that makes the request and returns the answer, with no Python frame in between."""
        self._requests.append(_event(text.encode()))
        return functools.partial(self._start_in_domain, self._domain, ctypes.addressof(self._requests[-1]))

    def ask(self, text: str) -> int:
        event = _event(text.encode())
        return int(self._start_in_domain(self._domain, ctypes.addressof(event)))

    def step_number(self) -> int:
        """Of the open step, once those that are reported late have been."""
        return self.ask("number") >> 8 & (1 << 40) - 1

    def send(self, kind: str, /, **fields: object) -> None:
        given = {key: value for key, value in fields.items() if value is not None and value is not False}
        self._mark(self._domain, _event(f"{kind} {json.dumps(given, separators=(',', ':'))}".encode()))


@functools.cache
def client() -> Client | None:
    path = os.environ.get("NVTX_INJECTION64_PATH")
    if not path:
        # The library sets the variable when it is preloaded, which is too late for os.environ.
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = c_char_p
        path = os.fsdecode(getenv(b"NVTX_INJECTION64_PATH") or b"")
    try:
        return Client(path) if path else None
    except (OSError, AttributeError):
        return None


def real(value: float | None) -> float | str | None:
    """JSON has no word for what is not finite, so that goes as text."""
    if value is None:
        return None
    value = float(value)
    return value if value - value == 0 else str(value)
