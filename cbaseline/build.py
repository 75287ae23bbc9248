"""Compile the twins, the null driver and the helpers in C, once for each distinct set of inputs."""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cffi

from cbaseline import entry_points, null_header, prototypes
from cuda_overhead.system import CannotMeasure, Interpreter, cached_folder, processes
from cuda_overhead.system.files import digest, sha256_of
from cuda_overhead.worker.work import allocator, gil

HERE = Path(__file__).parent
FLAGS = ("-O2", "-fPIC", "-Wall", "-Wextra", "-Werror", "-DCUDA_ENABLE_DEPRECATED")
_GLUE = HERE / "glue" / "glue.c"


def compiler() -> list[str]:
    """The command of the C compiler: $CC, or the first of cc, gcc and clang."""
    remedy = "Install one (`apt install gcc`, `dnf install gcc`), or set CC to its path."
    if chosen := shlex.split(os.environ.get("CC", "")):
        if not shutil.which(chosen[0]):
            raise CannotMeasure(f"No C compiler: CC is {chosen[0]!r}, which is not there. {remedy}")
        return chosen
    for name in ("cc", "gcc", "clang"):
        if shutil.which(name):
            return [name]
    raise CannotMeasure(f"No C compiler was found. {remedy}")


def compiler_version() -> str:
    said = processes.output([*compiler(), "--version"], "The C compiler does not run")
    return said.partition("\n")[0]


def require_python_headers(python: Interpreter) -> None:
    if not (python.include / "Python.h").is_file():
        raise CannotMeasure(
            f"Python.h is missing from {python.include}, so the C twins cannot be compiled. "
            f"Install Python's headers (`apt install python{python.version}-dev`)."
        )


def twins(
    cache: Path, folder: Path, includes: Sequence[Path], python: Interpreter, *, per_thread: bool
) -> Path:
    """The extension module that holds every TWIN of the C files in `folder`.

    With `per_thread`, their default stream is the calling thread's.
    """
    require_python_headers(python)
    sources = [*sorted(folder.glob("*.c")), HERE / "glue" / "channels.c"]
    key = _key(
        [*sources, *folder.glob("*.h"), HERE / "twins.h", _GLUE],
        includes,
        f"{python.abi} {per_thread}",
    )
    search = [f"-I{HERE}", *_system(includes)]
    if per_thread:
        search.append("-DCUDA_API_PER_THREAD_DEFAULT_STREAM")

    def build(out: Path) -> None:
        text = _preprocess(sources, search)
        glue = out / "glue.c"
        _write_glue(glue, prototypes.defined_in(text, "twin_"))
        # The worker loads the CUDA libraries first; their symbols are bound when first called.
        link = ["-shared", "-Wl,-z,lazy"]
        link += ["-D_CFFI_NO_LIMITED_API"]  # free-threaded Python has no limited API
        link += ["-Wno-unused-parameter", "-Wno-missing-field-initializers"]
        _cc([*search, *_system([python.include]), *link, glue, *sources, "-o", out / "_twins.so"])

    return cached_folder(cache / f"twins-{key}", build) / "_twins.so"


def null_driver(cache: Path, includes: Sequence[Path]) -> Path:
    """Return a libcuda.so.1 that does no work. The only other library in its folder is its NVML."""
    sources, nvml = sorted((HERE / "null").glob("*.c")), HERE / "null/nvml/nvml.c"
    key = _key([*sources, nvml, *(HERE / "null").glob("*.h"), null_header.DEVICE], includes)

    def build(out: Path) -> None:
        search = [f"-I{HERE / 'null'}", f"-I{out}", *_system(includes)]
        api = driver_api(includes)
        (out / "models.h").write_text(null_header.text(api.functions))
        text = _preprocess(sources, search)
        modelled = {f.symbol.removeprefix("model_") for f in prototypes.defined_in(text, "model_")}
        typedefs = _header(includes, "cudaTypedefs.h").read_text()
        exports = entry_points.source(
            api, modelled, prototypes.defined_in(text, "older_"), typedefs
        )
        (out / "exports.c").write_text(exports)
        # A warning that only the user's compiler knows must not stop them. A test allows none.
        options = [*search, "-fvisibility=hidden", "-Wno-unused-parameter", "-Wno-error", "-c"]
        units = {unit: out / f"{unit.stem}.o" for unit in [out / "exports.c", *sources]}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda unit: _cc([*options, unit, "-o", units[unit]]), units))
        link = ["-shared", "-Wl,-soname,libcuda.so.1", "-Wl,-Bsymbolic", "-Wl,-z,defs", "-pthread"]
        _cc([*link, *units.values(), "-ldl", "-o", out / "libcuda.so.1"])
        nvml_name = "libnvidia-ml.so.1"
        _cc([*search, "-shared", f"-Wl,-soname,{nvml_name}", nvml, "-o", out / nvml_name])

    return cached_folder(cache / f"null-{key}", build) / "libcuda.so.1"


def on_null_driver(env: Mapping[str, str], cache: Path, includes: Sequence[Path]) -> dict[str, str]:
    """Return `env` with the null driver first on the loader's path."""
    return _searching(env, null_driver(cache, includes).parent)


def with_gil_watch(env: Mapping[str, str], cache: Path, traced: Sequence[Path]) -> dict[str, str]:
    """Return `env` with gil/watch.c preloaded, and a stand-in for each of the traced libraries."""
    folder, plain = HERE / "gil", {**env, "LC_ALL": "C"}

    def build(out: Path) -> None:
        _cc(
            ["-shared", folder / "watch.c", folder / "variables.c", "-ldl", "-o", out / gil.LIBRARY]
        )
        for library in traced:
            command = ["readelf", "--wide", "--dynamic", "--dyn-syms", str(library)]
            said = processes.output(command, "readelf cannot list a library", env=plain)
            (name,) = re.findall(r"\(SONAME\).*\[(.+)\]", said)
            functions = set(re.findall(r" FUNC +GLOBAL .* \d+ ((?:__)?nv(?:rtc|JitLink)\w+)", said))
            source = out / "forward.c"
            source.write_text("\n".join(f"FORWARD({each})" for each in sorted(functions)))
            (versions := out / "versions.map").write_text(f"{name} {{ global: *; }};")
            link = ["-shared", f"-Wl,-soname,{name}", "-ldl"]
            link += ["-Xlinker", f"--version-script={versions}"]
            _cc(["-include", folder / "forward.h", source, *link, "-o", out / name])

    key = _key(folder.iterdir(), [], *(f"{p.name} {p.stat().st_size}" for p in traced))
    built = cached_folder(cache / f"gil-{key}", build)
    return _preloading(env, built)


def with_allocator(env: Mapping[str, str], cache: Path) -> dict[str, str]:
    """Return `env` with counter/allocator.c preloaded, and serving all of Python's objects."""
    source = HERE / "counter" / "allocator.c"

    def build(out: Path) -> None:
        _cc(["-shared", "-fno-builtin", source, "-ldl", "-o", out / allocator.LIBRARY])

    built = cached_folder(cache / f"allocator-{_key([source], [])}", build)
    return _preloading(env, built) | {"PYTHONMALLOC": "malloc"}


def _preloading(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Preload the folder's libraries by name, because a path in LD_PRELOAD cannot have a space."""
    names = [file.name for file in folder.glob("lib*")]
    return _searching(env, folder) | {"LD_PRELOAD": " ".join([*names, env.get("LD_PRELOAD", "")])}


def _searching(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    if special := re.search(r"[:;]|\$\{?(ORIGIN|LIB|PLATFORM)", first := str(folder)):
        raise CannotMeasure(f"The loader cannot search {first}. Use a path without {special[0]!r}.")
    return {**env, "LD_LIBRARY_PATH": ":".join(filter(None, [first, env.get("LD_LIBRARY_PATH")]))}


def counter(cache: Path, include: Path) -> Path:
    """The library through which a worker talks to Callgrind. `include` holds valgrind/."""
    source = HERE / "counter" / "counter.c"

    def build(out: Path) -> None:
        _cc(["-idirafter", include, "-shared", source, "-o", out / "counter.so"])

    key = _key([source, include / "valgrind" / "callgrind.h"], [])
    return cached_folder(cache / f"counter-{key}", build) / "counter.so"


def frames(cache: Path, python: Interpreter) -> Path:
    """The library that lets Callgrind tell Python's functions apart, for `why`."""
    source = HERE / "counter" / "frames.c"

    def build(out: Path) -> None:
        _cc([*_system([python.include]), "-shared", source, "-o", out / "frames.so"])

    return cached_folder(cache / f"frames-{_key([source], [], python.abi)}", build) / "frames.so"


def call_counter(cache: Path) -> Path:
    """The library that counts a program's driver calls for `exec --calls`."""
    source = HERE / "calls" / "calls.c"

    def build(out: Path) -> None:
        _cc(["-shared", source, "-ldl", "-o", out / "calls.so"])

    return cached_folder(cache / f"calls-{_key([source], [])}", build) / "calls.so"


def with_stack_sampler(env: Mapping[str, str], cache: Path) -> dict[str, str]:
    """Return `env` with the library of stacks/ preloaded."""
    folder, name = HERE / "stacks", "libcuda_overhead_stacks.so"

    def build(out: Path) -> None:
        # The unwinder is a private copy, and nothing is bound lazily from inside a signal.
        link = ["-shared", "-static-libgcc", "-Wl,--wrap=abort", "-Wl,-z,now", "-ldl", "-pthread"]
        _cc(["-fvisibility=hidden", *sorted(folder.glob("*.c")), *link, "-o", out / name])

    built = cached_folder(cache / f"stacks-{_key(folder.rglob('*.[ch]'), [])}", build)
    if re.search(r"[\s:$]", str(built)):
        return _preloading(env, built)
    # By its path where that is possible, since many a launching script replaces LD_LIBRARY_PATH.
    return {**env, "LD_PRELOAD": f"{env.get('LD_PRELOAD', '')} {built / name}".strip()}


def python_layout(cache: Path, python: Interpreter) -> bytes:
    """Return where that Python keeps its frames, as stacks/layout/python_layout.h has it."""
    require_python_headers(python)
    folder = HERE / "stacks" / "layout"

    def build(out: Path) -> None:
        search = _system([python.include, python.include / "internal/mimalloc"])
        _cc([*search, folder / "python_layout.c", "-o", out / "print"])
        (out / "layout").write_text(processes.output([out / "print"], "A layout cannot be read"))

    key = _key([*folder.iterdir(), python.include / "pyconfig.h"], [], python.identity)
    return bytes.fromhex((cached_folder(cache / f"layout-{key}", build) / "layout").read_text())


def argument_layouts(cache: Path, includes: Sequence[Path]) -> Path:
    """A JSON file that tells the tracer how to read each driver function's arguments."""

    def build(out: Path) -> None:
        layouts = driver_api(includes).layouts()
        (out / "layouts.json").write_text(json.dumps(layouts))

    return cached_folder(cache / f"layouts-{_key([], includes)}", build) / "layouts.json"


def _write_glue(path: Path, found: list[prototypes.Prototype]) -> None:
    """Let Python pass handles and addresses as the integers that it holds them as."""
    declarations = ["extern const char *failed_call;", "extern int failed_status;"]
    declarations += ["extern int party;", "long take_clock_ns(void);"]
    code = ['#include "twins.h"', "#include <cuda_runtime_api.h>", _GLUE.read_text()]
    for twin in found:
        outer = ", ".join(
            f"{p.type if p.type == 'const char *' else 'uintptr_t'} {p.name}"
            for p in twin.parameters
        )
        casts = ", ".join(f"({p.type}){p.name}" for p in twin.parameters)
        declarations.append(f"void call_{twin.symbol}({outer});")
        code.append(f"void {twin.symbol}({twin.declared});")
        call = f"enter(); {twin.symbol}({casts}); leave();"
        code.append(f"static void call_{twin.symbol}({outer}) {{ {call} }}")
    ffi = cffi.FFI()
    ffi.cdef("\n".join(declarations))
    ffi.set_source("_twins", "\n".join(code))
    with contextlib.redirect_stdout(io.StringIO()):
        ffi.emit_c_code(str(path))


def _key(sources: Iterable[Path], includes: Sequence[Path], *extra: str) -> str:
    names = ("cuda.h", "cuda_runtime_api.h", "nvrtc.h", "nvJitLink.h")
    headers = filter(Path.is_file, (folder / name for folder in includes for name in names))
    files = sorted((p.name, sha256_of(p)) for p in (*sources, *headers, *HERE.glob("*.py")))
    return digest((compiler(), compiler_version(), cffi.__version__, extra, files))


def _system(includes: Sequence[Path]) -> list[str]:
    return [argument for folder in includes for argument in ("-isystem", str(folder))]


def _header(includes: Sequence[Path], name: str) -> Path:
    return next(folder / name for folder in includes if (folder / name).is_file())


def plain_cuda_h(includes: Sequence[Path], *options: str) -> str:
    """Return cuda.h preprocessed, and with none of the compiler's extensions."""
    plain_c = ["-x", "c", "-w", "-nostdinc", f"-I{HERE / 'bare_headers'}", "-D__attribute__(x)="]
    return _preprocess([_header(includes, "cuda.h")], [*plain_c, *options])


def driver_api(includes: Sequence[Path]) -> prototypes.DriverApi:
    return prototypes.driver_api(plain_cuda_h(includes))


def _preprocess(sources: Sequence[Path], options: Sequence[str]) -> str:
    return _cc([*options, "-E", "-P", *sources])


def _cc(arguments: Sequence[str | Path]) -> str:
    failure = "The C baseline does not compile"
    try:
        return processes.output([*compiler(), *FLAGS, *arguments], failure)
    except processes.Failed as failed:
        # The first error is the cause. What comes last is only its consequences, and notes.
        first = re.search(r"(?m)^.*\berror: .*(\n +\d* \|.*){0,4}", failed.said)
        raise processes.Failed(
            failure, failed.returncode, first[0] if first else failed.said
        ) from None
