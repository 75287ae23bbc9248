"""How a build compiles: its variables, its number of jobs, and the caches behind it."""

import contextlib
import functools
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from cuda_overhead.subject import line_tables
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.checkout.inside import SETTINGS_VARIABLE
from cuda_overhead.subject.checkout.toolchain import Toolchain
from cuda_overhead.system import CannotMeasure, digest, warn
from cuda_overhead.system.files import sha256_of

JOB_MEMORY_MB = 2000
"""What a compiler needs for the largest modules."""
EVENTS, STATISTICS = "events", "ccache.log"
"""Files in a build's folder."""

_JOB_VARIABLES = ("CUDA_PYTHON_PARALLEL_LEVEL", "PARALLEL_LEVEL")
_WITHHELD = (
    *("PYTHON", "CCACHE_", "SETUPTOOLS_SCM_", "DIST_EXTRA_CONFIG"),
    *("PARALLEL_LEVEL", "CUDA_PYTHON_CYTHON_CACHE"),
)
"""Prefixes of the user's variables that a build does not get."""
_FLAGS = ("-g0",)
_LINE_TABLES = ("-g1", "-gno-column-info")
"""They come after the project's own flags. They change no machine code."""
_STRIPPING = ("-s", "-Wl,-s", "-Wl,--strip-all")
"""Left out of every link. Symbols change no code, and `why` names functions by them."""
OWN_FLAGS = (_FLAGS, _LINE_TABLES, _STRIPPING)
_PARSED = "cache_*"
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inl", ".cuh")


def jobs() -> int:
    """The user's limit or else one for each core, as far as the memory goes."""
    limits = []
    for name in _JOB_VARIABLES:
        if given := os.environ.get(name, "").strip():
            if not given.isdecimal():
                raise CannotMeasure(f"{name} is a number of parallel jobs, not {given!r}.")
            limits.append(int(given))
    if not limits:
        cores = len(os.sched_getaffinity(0))
        memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
        allotted = int(os.environ.get("SLURM_CPUS_PER_TASK") or cores)
        limits = [cores, allotted, memory_mb // JOB_MEMORY_MB]
    return max(1, min(limits))


def variables(toolchain: Toolchain) -> dict[str, str]:
    """Return the environment for building any project."""
    env = {key: value for key, value in os.environ.items() if not key.startswith(_WITHHELD)}
    ours = {_JOB_VARIABLES[0]: str(jobs()), "PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
    return toolchain.applied_to(env) | ours


def toolkit_variables(env: Mapping[str, str], major: int, root: Path) -> dict[str, str]:
    """Return what leads a build to the toolkit in `root`, which is of that major of CUDA."""
    return {
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH"), str(root)),
        "CUDA_PYTHON_PARSER_CACHING": "1",
        "CUDA_CORE_BUILD_MAJOR": str(major),
        "LIBRARY_PATH": ":".join(filter(None, [str(root / "lib64"), env.get("LIBRARY_PATH")])),
    }


def native_variables(work: Path, project: Path, cache: BuildCache) -> dict[str, str]:
    """Return what a project with compiled code needs. It lies in the new folder `work`."""
    # ccache does not notice a new header that hides another. A changed macro makes it look again.
    files = project.rglob("*")
    headers = sorted(str(p.relative_to(project)) for p in files if p.suffix in _HEADERS)
    find_objcopy()  # or else the build would fail, and its commit would be blamed
    settings = {
        "jobs": jobs(),
        "launcher": _launcher(),
        "flags": [*_FLAGS, f"-DCUDA_OVERHEAD_HEADERS=0x{digest(headers)}"],
        # Otherwise the name of `work` would reach the module, through its build ID.
        "last_flags": [*_LINE_TABLES, f"-fdebug-prefix-map={work}={line_tables.WORK}"],
        "lines": str(work / line_tables.FOLDER),
        "stripping": _STRIPPING,
        "cache": str(cache.folder),
        "work": str(work),
        "events": str(work / EVENTS),
    }
    return {
        SETTINGS_VARIABLE: json.dumps(settings),
        # Backends that use CMake get the cache too, and keep the names of their functions.
        **{f"CMAKE_{each}_COMPILER_LAUNCHER": "".join(_launcher()) for each in ("C", "CXX")},
        "SKBUILD_INSTALL_STRIP": "false",
        "CCACHE_DIR": str(cache.writable("ccache-objects")),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_MAXSIZE": f"{min(max(cache.limit_bytes / 4e6, 1), 1e9):.0f}M",
        "CCACHE_COMPILERCHECK": "content",  # a CI runner's compiler is installed anew each week
        "CCACHE_BASEDIR": str(work),
        "CCACHE_NOHASHDIR": "1",
        # Every file in `work` is new, and nothing edits it during the build.
        "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
        "CCACHE_STATSLOG": str(work / STATISTICS),
    }


@contextlib.contextmanager
def keeping_parsed_headers(project: Path, against: object, cache: BuildCache) -> Iterator[None]:
    """Carry the files of CUDA_PYTHON_PARSER_CACHING from build to build. A parse takes minutes."""
    scripts = [(path.name, sha256_of(path)) for path in sorted(project.glob("*.py"))]
    key, own = f"parsed-{digest((against, scripts))}", set(project.iterdir())
    if kept := cache.find(key):
        for file in (file for file in kept.glob(_PARSED) if project / file.name not in own):
            shutil.copyfile(file, project / file.name)
    yield
    if parsed := list(filter(Path.is_file, set(project.glob(_PARSED)) - own)):
        cache.get(key, lambda folder: [file.replace(folder / file.name) for file in parsed])


def files_compiled(work: Path) -> int | None:
    """How many files ccache did not have. None without it."""
    if not (work / STATISTICS).is_file():
        return None
    calls = f"\n{(work / STATISTICS).read_text('utf-8', 'replace')}".split("\n# ")[1:]
    return sum("_cache_hit" not in call for call in calls)


def find_objcopy() -> str:
    if found := shutil.which("objcopy"):
        return found
    raise CannotMeasure("Building a checkout needs objcopy. Install it: `apt install binutils`.")


def find_ccache() -> str:
    if found := shutil.which("ccache"):
        return found
    raise CannotMeasure(
        "ccache is not installed, so any change to a package of a checkout compiles all of it "
        "again. Install it: `apt install ccache`, or `conda install -c conda-forge ccache`."
    )


@functools.cache
def _launcher() -> list[str]:
    try:
        return [find_ccache()]
    except CannotMeasure as error:
        warn(str(error))
        return []
