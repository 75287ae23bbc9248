"""Generate the null driver's exported functions from cuda.h. They are also its call tracer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cbaseline.prototypes import DriverApi, Prototype

_SAME_AS_SECOND_VERSION = """
    cuCtxDestroy cuCtxPopCurrent cuCtxPushCurrent cuDeviceGetUuid cuDevicePrimaryCtxRelease
    cuDevicePrimaryCtxReset cuDevicePrimaryCtxSetFlags cuEventDestroy cuEventElapsedTime
    cuLinkAddData cuLinkAddFile cuLinkCreate cuMemHostRegister cuStreamDestroy
    cuStreamWriteValue32 cuStreamWriteValue64
""".split()  # noqa: SIM905
"""First versions that take the same arguments as the second. null/older.c has those that do not."""

_SPARE_ENTRY_POINTS = 256
"""For the functions that cuda.h lacks: those of newer CUDA releases, and of OpenGL and the like."""


@dataclass(frozen=True)
class _Version:
    """One version of a function, as cuGetProcAddress knows it."""

    name: str
    since: int
    symbol: str
    per_thread_symbol: str | None
    """Of its variant whose default stream is the calling thread's."""


def source(api: DriverApi, modelled: set[str], older: Sequence[Prototype], typedefs: str) -> str:
    """Return the C code that exports the functions, and the table that cuGetProcAddress reads.

    `older` are the functions of null/older.c. `typedefs` is the text of cudaTypedefs.h, which dates
    each version of each function.
    """
    parts = ['#include "null.h"', "#include <string.h>"]
    for function in api.functions:
        export = _modelled if function.symbol in modelled else _unmodelled
        parts.append(export(function, _clear_outputs(function, api.enums)))
    parts += [f"CUresult {each.symbol}({each.declared});" for each in older]
    declared = {function.symbol: function for function in api.functions}
    served_by = declared | {name: declared[f"{name}_v2"] for name in _SAME_AS_SECOND_VERSION}
    served_by |= {each.symbol.removeprefix("older_"): each for each in older}
    rows = []
    for version in _versions(typedefs):
        plain, per_thread, target = version.symbol, "NULL", served_by.get(version.symbol)
        if version.symbol not in declared:
            plain = f"as_{version.symbol}"
            parts.append(_forwarding(version.symbol, target))
        if version.per_thread_symbol:
            per_thread = f"as_{version.per_thread_symbol}"
            parts.append(_forwarding(version.per_thread_symbol, target, per_thread=True))
        rows.append(f'{{"{version.name}", {version.since}, {plain}, {per_thread}}},')
    parts += ["const EntryPoint entry_points[] = {", *rows, "{0}};"]
    return "\n".join([*parts, *_spares(), *_status_names(api.enums["CUresult"])])


def _forwarding(symbol: str, target: Prototype | None, *, per_thread: bool = False) -> str:
    """Return a function that is exported as `symbol`, and calls the target or else refuses.

    Its name in C is another, since cuda.h has macros that rename the older symbols.
    """
    head = f"CUresult as_{symbol}({target.declared if target else 'void'})"
    call = f"{target.symbol}({target.passed})" if target else f'no_model("{symbol}")'
    body = "".join(_with_own_stream(target)) if target and per_thread else ""
    return f'EXPORT {head} __asm__("{symbol}");\n{head} {{ {body} return {call}; }}'


def _with_own_stream(function: Prototype) -> Iterator[str]:
    """Yield the statements that put the calling thread's stream in the place of stream 0."""
    for parameter in function.parameters:
        name = parameter.name
        if parameter.type == "CUstream":
            yield f"if (!{name}) {name} = CU_STREAM_PER_THREAD;"
        elif parameter.type == "const CUlaunchConfig *":
            yield (
                f"CUlaunchConfig own; if ({name} && !{name}->hStream) "
                f"own = *{name}, own.hStream = CU_STREAM_PER_THREAD, {name} = &own;"
            )


def _status_names(statuses: Sequence[str]) -> list[str]:
    return [
        "const char *name_of_status(CUresult status) { switch (status) {",
        *(f'case {status}: return "{status}";' for status in statuses),
        "default: return NULL; } }",
    ]


def _spares() -> list[str]:
    """Return entry points that get a name when cuGetProcAddress is asked for an unknown one."""
    numbers = range(_SPARE_ENTRY_POINTS)
    return [
        *(
            f"static CUresult spare_{n}(void) {{ return no_model(spares[{n}].name); }}"
            for n in numbers
        ),
        "EntryPoint spares[] = {",
        *(f"{{.function = spare_{n}}}," for n in numbers),
        "{0}};",
    ]


def _versions(typedefs: str) -> Iterator[_Version]:
    """Yield each function's versions, oldest first. Only the newest have per-thread variants."""
    plain, per_thread = defaultdict(set), defaultdict(set)
    for name, since, ending in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d{4,5})(_pt..)?\)", typedefs):
        if ending:
            per_thread[name].add((since, ending))
        else:
            plain[name].add(int(since))
    for name, dates in plain.items():
        endings = [ending for _, ending in per_thread[name]]
        for number, since in enumerate(sorted(dates), 1):
            symbol = f"{name}_v{number}" if number > 1 else name
            has_variant = number > len(dates) - len(endings)
            yield _Version(name, since, symbol, symbol + endings[0] if has_variant else None)


def _clear_outputs(function: Prototype, enums: Mapping[str, Sequence[str]]) -> str:
    """Return the statements that give each output a harmless value.

    The bindings would read whatever was there as a count, an enum or a pointer. A `char *` is left
    alone, because it may point into a bytes object that Python shares.
    """
    statements = []
    for parameter in function.parameters:
        name, target = parameter.name, parameter.type.removesuffix("*").strip()
        is_input = target.startswith("const ") and not target.endswith("*")
        if target == "const char *":
            statements.append(f'if ({name}) *{name} = "";')
        elif target == parameter.type or is_input or target in ("void", "char"):
            continue
        elif target in enums:
            statements.append(f"if ({name}) *{name} = {enums[target][0]};")
        else:
            statements.append(f"if ({name}) memset({name}, 0, sizeof *{name});")
    return "\n".join(statements)


def _modelled(f: Prototype, clear_outputs: str) -> str:
    fields = "".join(f"{p.type} {p.name}; " for p in f.parameters) or "int none;"
    return f"""\
EXPORT CUresult {f.symbol}({f.declared}) {{
    if (__builtin_expect(!cuda_overhead_trace, 1)) return model_{f.symbol}({f.passed});
    if (only_succeeds) {{
        {clear_outputs}
        return no_model("{f.symbol}");
    }}
    struct {{ {fields} }} arguments_ = {{{f.passed or 0}}};
    CUresult status_ = model_{f.symbol}({f.passed});
    cuda_overhead_trace("{f.symbol}", &arguments_, status_);
    return status_;
}}"""


def _unmodelled(f: Prototype, clear_outputs: str) -> str:
    return f"""\
EXPORT CUresult {f.symbol}({f.declared}) {{
    if (only_succeeds) {{ {clear_outputs} }}
    return no_model("{f.symbol}");
}}"""
