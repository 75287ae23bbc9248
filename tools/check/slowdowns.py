"""Kinds of slowdown, as pairs of commits of the toy repo. Each reaches core's `Event.is_done`."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from tools.check import toy

_C_PLACES = "static CUresult (*query)", "    return Py_BuildValue"
_CORE_PLACES = "StreamOptions = dict", "        return driver.cuEventQuery"
_WAIT = """
static CUresult wait_for(PyObject *event) {
    static CUresult (*call)(CUevent);
    if (!call) call = dlsym(dlopen(LIBRARY, RTLD_NOW), "cuEventSynchronize");
    return call(PyLong_AsVoidPtr(event));
}
"""
_SPIN = """
static void spin(long steps) {
    for (long step = 0; step < steps; step++) __asm__ volatile("");
}
"""


@dataclass(frozen=True)
class Edit:
    """Code that the base has at the start of the call, and what the head has instead."""

    file: str
    before: str
    after: str
    prelude: str = ""
    """What both sides define above the call."""

    def commit_base(self, repo: Path) -> str:
        top, _ = self._places
        toy.edit(repo, self.file, top, f"{self.prelude}\n{top}")
        self._replace(repo, "", self._indented(self.before))
        return toy.commit(repo, "The base")

    def commit_head(self, repo: Path) -> str:
        self._replace(repo, self._indented(self.before), self._indented(self.after))
        return toy.commit(repo, "The head")

    @property
    def _places(self) -> tuple[str, str]:
        return _C_PLACES if self.file == toy.C else _CORE_PLACES

    def _indented(self, code: str) -> str:
        _, call = self._places
        return textwrap.indent(f"{code}\n", call.removesuffix(call.lstrip()))

    def _replace(self, repo: Path, old: str, new: str) -> None:
        _, call = self._places
        toy.edit(repo, self.file, old + call, new + call)


@dataclass(frozen=True)
class Setting(Edit):
    """The call stays as it is. It uses `settings.VALUE`, from a file that runs only at import."""

    call: str = ""

    def commit_base(self, repo: Path) -> str:
        (repo / self.file).write_text(f"VALUE = {self.before}\n")
        return _in_core(self.call, self.call, self.prelude).commit_base(repo)

    def commit_head(self, repo: Path) -> str:
        (repo / self.file).write_text(f"VALUE = {self.after}\n")
        return toy.commit(repo, "The head")


def _by_setting(call: str, before: object, after: object, prelude: str) -> Edit:
    prelude = f"from cuda.core import settings\n{prelude}"
    return Setting("cuda_core/cuda/core/settings.py", str(before), str(after), prelude, call)


def _in_core(before: str, after: str, prelude: str = "") -> Edit:
    return Edit(toy.CORE, before, after, prelude)


def _in_c(code: str, before: object, after: object, prelude: str = "") -> Edit:
    """The two sides differ in what stands for `$`."""
    return Edit(toy.C, code.replace("$", str(before)), code.replace("$", str(after)), prelude)


def _every(calls: int, code: str) -> str:
    return f"static long calls;\nif (++calls % {calls} == 0) {{ {code} }}"


SLOWDOWNS = {
    "an import in each call": _in_core("pass", "from cuda.bindings import driver"),
    "a class made in each call": _in_core("pass", "class Options:\n    pass"),
    "an exception raised and caught": _in_core(
        "pass", "try:\n    self.cached\nexcept AttributeError:\n    pass"
    ),
    "a status made into an enum": _in_core(
        "pass", "Status(0)", "import enum\nStatus = enum.IntEnum('Status', {'DONE': 0})"
    ),
    "a cache that is no longer used": _in_core(
        "version()",
        "version.__wrapped__()",
        "import functools\nversion = functools.cache(lambda: tuple(map(int, '13.0'.split('.'))))",
    ),
    "a lock": _in_core("pass", "with LOCK:\n    pass", "import threading\nLOCK = threading.Lock()"),
    "a variable of the environment": _in_core("pass", "os.environ.get('TOY_DEBUG')", "import os"),
    "a reference cycle": _in_core(
        "owner = Owner()\nowner.parent = self",
        "owner = Owner()\nowner.parent = owner",
        "class Owner:\n    pass",
    ),
    "a full collection once in 10,000 calls": _in_core(
        "if next(TURNS) % 10_000 == 0:\n    gc.isenabled()",
        "if next(TURNS) % 10_000 == 0:\n    gc.collect()",
        "import gc, itertools\nTURNS = itertools.count(1)",
    ),
    "a leak": _in_core("SEEN.append([])\nSEEN.pop()", "SEEN.append([])", "SEEN = []"),
    "a larger block": _in_core("bytes(600)", "bytes(60_000)"),
    "a thread that polls": _in_core(
        "if not POLLER.ident:\n    pass",
        "if not POLLER.ident:\n    POLLER.start()",
        "import threading, time\n"
        "def poll():\n    while True:\n        time.sleep(0.01)\n"
        "POLLER = threading.Thread(target=poll, daemon=True)",
    ),
    "housekeeping once in 1,000 calls": _in_c(_every(1000, "spin($);"), 0, 400_000, _SPIN),
    "housekeeping once in 10,000 calls": _in_c(_every(10_000, "spin($);"), 0, 4_000_000, _SPIN),
    "housekeeping at random": _in_c("if (random() % 2000 == 0) spin($);", 0, 800_000, _SPIN),
    "housekeeping every 10 ms": _in_c(
        "static long last;\nstruct timespec now;\nclock_gettime(CLOCK_MONOTONIC, &now);\n"
        "if (now.tv_nsec / 10000000 != last) spin($);\nlast = now.tv_nsec / 10000000;",
        0,
        8_000_000,
        _SPIN,
    ),
    "a wait in a dear call": _in_c("spin(100000);\n$", "", "wait_for(event);", _SPIN + _WAIT),
    "a wait once in 5,000 calls": _in_c(_every(5000, "$"), "", "wait_for(event);", _WAIT),
    "the GIL held during a wait": Edit(
        toy.C,
        "Py_BEGIN_ALLOW_THREADS\nwait_for(event);\nPy_END_ALLOW_THREADS",
        "wait_for(event);",
        _WAIT,
    ),
    "a system call in a dear call": _in_c("spin(100000);\n$", "", "getppid();", _SPIN),
    "a sleep once in 2,000 calls": _in_c(_every(2000, "$"), "", "usleep(200);"),
    "atomic instructions": _in_c(
        "static int shared;\nfor (int n = 0; n < 40; n++) $;",
        "(*(volatile int *)&shared)++",
        "__atomic_add_fetch(&shared, 1, __ATOMIC_SEQ_CST)",
    ),
    "slower instructions, as many": _in_c(
        "static volatile double one = 1;\ndouble x = 3;\n"
        'for (int n = 0; n < 200; n++) x $= one;\n__asm__ volatile("" : : "g"(x));',
        "*",
        "/",
    ),
    "cache misses": _in_c(
        "static volatile char table[1 << 26];\nstatic unsigned long at;\n"
        "for (int n = 0; n < 8; n++) at = at * 69069 + 1 + table[(at >> 9) & $]++;",
        "0xfff",
        "0x3ffffff",
    ),
    "a longer sleep, by a setting": _by_setting(
        "time.sleep(settings.VALUE)", 1e-5, 1e-4, "import time"
    ),
    "a longer read, by a setting": _by_setting(
        "SOURCE.readinto(SEED)",
        300,
        3000,
        "SOURCE = open('/dev/urandom', 'rb', buffering=0)\n"
        "SEED = memoryview(bytearray(4096))[: settings.VALUE]",
    ),
}
HARMLESS = {
    "a renamed variable": _in_core("first = 1", "second = 1"),
    "code that never runs": _in_c("if (!event) puts($);", '"no"', '"no event was given"'),
}
