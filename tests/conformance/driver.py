"""Call libcuda.so.1, and write down each question and its answer in words that repeat between runs.

    stream = cu.StreamCreate(..., "STREAM_NON_BLOCKING")

is written as `cuStreamCreate(..., STREAM_NON_BLOCKING) -> SUCCESS stream1`. An output is `...` or
an `Out`. A constant of cuda.h is a text, a struct is a dict, and an array is a list.
"""

import collections
import ctypes
import mmap
import re
from dataclasses import dataclass

import cffi

from cbaseline import build

_MAKES_AN_OBJECT = re.compile("Create|Alloc(?!N|a)|Load|GraphAdd|Instantiate|GraphClone|Reserve")
_ENDS_AN_OBJECT = re.compile("Destroy|Unload")
_HANDLES_THAT_ARE_NUMBERS = re.compile(r"CU(deviceptr|\w+Object|\w+Handle)\b")
_LOWEST_ADDRESS = 1 << 32


@dataclass
class Out:
    """An output. It has the type that cuda.h gives it, unless that is `void`."""

    type: str | None = None
    count: int | None = None
    given: object = None
    """What it holds before the call."""
    shown: bool = True
    """False for what no two runs agree on."""
    after_an_error: bool = False
    raw: object = None


@dataclass
class Pointer:
    """A pointer to a value, where cuda.h has no type for it."""

    type: str
    value: object


class Named(int):
    """A handle or an address. Its name says only in which order it was first seen."""

    def __new__(cls, value, name, known):
        self = known[value] = super().__new__(cls, value)
        self.name, self.known = name, known
        return self

    def __add__(self, offset):
        return Named(int(self) + offset, f"{self.name}+{offset}", self.known) if offset else self

    def __repr__(self):
        return self.name


class Header:
    """What cuda.h declares. Reading it takes seconds, so all cases share it."""

    def __init__(self, include):
        self.ffi = cffi.FFI()
        text = re.sub(
            r"typedef .* (size_t|uint\w+_t);|_Alignas\(\d+\)", "", build.plain_cuda_h([include])
        )
        # cffi has no sizeof. cuda.h takes that of a pointer and of an enum.
        self.ffi.cdef(re.sub(r"sizeof\(\w+( \*)?\)", lambda size: "8" if size[1] else "4", text))
        self.api = build.driver_api([include])
        self.prototypes = {function.symbol: function for function in self.api.functions}
        macros = build.plain_cuda_h([include], "-dM")
        self.symbols = dict(re.findall(r"#define (cu\w+) .*?(cu\w+)", macros))
        numbers = re.findall(r"#define (CU\w+) (?:\(\(\w+ ?\*?\))?(-?(?:0x)?[\da-f]+)\)?\n", macros)
        self.numbers = {name: int(value, 16 if "x" in value else 10) for name, value in numbers}


class Driver:
    def __init__(self, header, images, write):
        """`write` is the transcript, which gets each question before it is asked."""
        self.header, self.ffi, self.images, self._write = header, header.ffi, images, write
        self.library = self.ffi.dlopen("libcuda.so.1")
        self.is_quiet = False
        self._known = collections.defaultdict(dict)
        self._counts = collections.Counter()
        self._alive = []

    def __getattr__(self, name):
        symbol = self.header.symbols.get(f"cu{name}", f"cu{name}")
        declared = [each.type for each in self.header.prototypes[symbol].parameters]
        function = getattr(self.library, symbol)
        return lambda *arguments: self._ask(symbol, function, declared, arguments)

    def older(self, symbol, signature):
        """Return a function that cuda.h no longer declares, given the types of its parameters."""
        address = ctypes.cast(getattr(ctypes.CDLL("libcuda.so.1"), symbol), ctypes.c_void_p).value
        function = self.ffi.cast(f"CUresult (*)({signature})", address)
        return lambda *arguments: self._ask(symbol, function, signature.split(", "), arguments)

    def constant(self, text):
        names = {f"{prefix}_{part}" for part in text.split("|") for prefix in ("CU", "CUDA")}
        values = [self.header.numbers.get(n, getattr(self.library, n, None)) for n in names]
        found = [value for value in values if value is not None]
        assert len(found) == len(text.split("|")), f"cuda.h has no {text}"
        return sum(found)

    def names_in(self, enum, prefix):
        """Return the values of an enum as constants, but for the last, which counts them."""
        names = (name.removeprefix("CU_") for name in self.header.api.enums[enum])
        return [name for name in names if name != f"{prefix}_MAX"]

    def note(self, question, answer):
        self._write.ask(question)
        self._write.answer(_in_words(answer))

    def host(self, contents=b"", size=1 << 16):
        """Return the address of pageable memory that starts on a page."""
        self._alive.append(memory := mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE))
        memory.write(contents)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        return self._named(address, "host", is_new=True)

    def handle(self, value):
        """Return a handle or an address that a case has read from a struct itself."""
        return self._named(int(self.ffi.cast("uintptr_t", value)), "handle")

    def note_host(self, address, size):
        self.note(f"{address!r} holds", ctypes.string_at(address, size).hex())

    def note_device(self, address, size):
        self.MemcpyDtoH(host := self.host(), address, size)
        self.note_host(host, size)

    def _ask(self, symbol, function, declared, arguments):
        arguments = [Out() if each is ... else each for each in arguments]
        types = self.ffi.typeof(function).args
        converted = [self._in_c(*pair) for pair in zip(types, arguments, strict=True)]
        question = f"{symbol}({', '.join(map(_in_words, arguments))})"
        status = "CRASHES"
        if self.is_quiet or self._write.ask(question):
            status = self.ffi.string(self.ffi.cast("CUresult", function(*converted)))
        words, values = [re.sub("CUDA_(ERROR_)?", "", status)], []
        for out, declared_type in _outputs(arguments, declared):
            has_answer = status == "CUDA_SUCCESS" or out.after_an_error
            values.append(self._read(out, declared_type, symbol) if has_answer else 0)
            words += [_in_words(values[-1])] * (has_answer and out.shown)
        if not self.is_quiet:
            self._write.answer(" ".join(words))
        if status == "CUDA_SUCCESS" and _ENDS_AN_OBJECT.search(symbol):
            self._known[""].pop(arguments[0], None)  # another object may get its address
        return values[0] if len(values) == 1 else values

    def _in_c(self, ctype, value):
        ffi = self.ffi
        if ctype.kind in ("struct", "union"):
            fields = dict(ctype.fields)
            return {name: self._in_c(fields[name].type, each) for name, each in value.items()}
        if ctype.kind == "array":
            return [self._in_c(ctype.item, each) for each in value]
        if isinstance(value, str):
            value = self.constant(value)
        if ctype.kind not in ("pointer", "function"):
            return value
        if value is None or isinstance(value, int):
            return ffi.cast(ctype, value or 0)
        if isinstance(value, Out):
            made = value.raw = self._new(value.type or ctype.item, value.given, value.count)
        elif isinstance(value, Pointer):
            made = self._new(value.type, value.value)
        elif isinstance(value, bytes):
            made = self._new("unsigned char", list(value), len(value))
        elif isinstance(value, list):
            made = self._new(ctype.item, value, len(value))
        elif isinstance(value, dict):
            made = self._new(ctype.item, value)
        else:
            self._alive.append(made := ffi.callback(ctype, value))
        return ffi.cast(ctype, made)

    def _new(self, item, given, count=None):
        """Return zeroed memory with room to spare, since an output may be one member of a union."""
        item = self.ffi.typeof(item) if isinstance(item, str) else item
        size = self.ffi.sizeof(item) * (count or 1) + mmap.PAGESIZE
        self._alive.append(memory := self.ffi.from_buffer(mmap.mmap(-1, size)))
        made = self.ffi.cast(self.ffi.getctype(item, "*"), memory)
        for index, each in enumerate([] if given is None else [given] if count is None else given):
            made[index] = self._in_c(item, each)
        return made

    def _read(self, out, declared, symbol):
        item, declared = self.ffi.typeof(out.raw).item, out.type or declared
        if item.cname == "char":
            return self.ffi.string(out.raw)
        values = [out.raw[index] for index in range(out.count or 1)]
        if re.search("GetId|CaptureInfo", symbol) and re.search("long|uint64", declared):
            values = [self._named(each, f"id of {symbol[2:5].lower()}") for each in values]
        elif _HANDLES_THAT_ARE_NUMBERS.match(declared) or item.kind == "pointer":
            is_new = bool(_MAKES_AN_OBJECT.search(symbol))
            values = [self._plain(each, item, declared, is_new=is_new) for each in values]
        else:
            values = [self._plain(each, item) for each in values]
        return values if out.count else values[0]

    def _plain(self, value, ctype, handle=None, *, is_new=False):
        if ctype.kind == "struct":
            fields = [each for each in ctype.fields if not each[0].startswith("reserved")]
            return {name: self._plain(getattr(value, name), field.type) for name, field in fields}
        if ctype.kind in ("union", "array"):
            return None
        if ctype.kind == "enum":
            return ctype.elements.get(value, str(value)).removeprefix("CU_")
        if ctype.cname == "char *":
            return self.ffi.string(value) if value else None
        if handle or ctype.kind in ("pointer", "function"):
            kind = re.search(r"CU(\w+?)(_st)?\b|$", handle or ctype.cname)[1] or "pointer"
            return self._named(int(self.ffi.cast("uintptr_t", value)), kind, is_new=is_new)
        return self._known[""].get(value, value) if value >= _LOWEST_ADDRESS else value

    def _named(self, value, kind, *, is_new=False):
        known = self._known[kind if kind.startswith("id") else ""]
        if value and (is_new or value not in known):
            self._counts[kind] += 1
            return Named(value, f"{kind}{self._counts[kind]}", known)
        return known.get(value, 0)


def _outputs(arguments, declared):
    for argument, declared_type in zip(arguments, declared, strict=True):
        listed = argument if isinstance(argument, list) else [argument]
        yield from ((each, declared_type) for each in listed if isinstance(each, Out))


def _in_words(value):
    match value:
        case Out(given=None):
            return "..."
        case Out(given=given) | Pointer(value=given):
            return f"&{_in_words(given)}"
        case dict():
            filled = (f"{key}={_in_words(each)}" for key, each in value.items() if each)
            return f"{{{' '.join(filled)}}}"
        case list() | tuple():
            return f"[{' '.join(map(_in_words, value))}]"
        case bytes():
            is_name = len(value) < 40 and value.isascii() and value.decode().isprintable()
            return repr(value.decode()) if is_name else "bytes"
        case None:
            return "NULL"
    return "function" if callable(value) else value if isinstance(value, str) else repr(value)
