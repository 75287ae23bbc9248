"""Plan a commit of a library: its project, and those of the same repo that it depends on."""

import os
import re
import shutil
from dataclasses import replace

from packaging.utils import canonicalize_name

from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.subject.checkout.plan import Part, Plan
from cuda_overhead.subject.checkout.projects import METADATA, NOT_BUILT, Metadata, Project, Tree
from cuda_overhead.subject.libraries import MAJORS
from cuda_overhead.system import CannotMeasure, digest, git

HEADERS_BY_MAJOR = {12: 12090, 13: 13000}
"""For a library that includes CUDA's headers, on a machine with no toolkit."""
_UNNAMED = "library"
_SETUP_FILES = ("setup.py", "setup.cfg")
_NAME_IN_SETUP = re.compile(
    r"""(?m)(?:\bname\s*=\s*["']|^name\s*=\s*)([A-Za-z0-9][\w.-]*)["']?\s*[,)\n]"""
)
_OTHERS_CODE = re.compile(r"(?i)(^|/)(\.[^/]*|third[-_]?party|3rdparty|extern(al)?|vendor(ed)?)/")
_COMPILED_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|cu|pyx|rs|f90)")
_COMPILING_TOOL = re.compile(r"(?i)cython|mypy|nuitka|cffi|pythran")
_INCLUDES_CUDA = r"""(include|extern from) *["<](cuda|cuda_runtime|cuda_runtime_api|nvrtc)\.h"""


def plan(tree: Tree, subfolder: str, major: int | None) -> Plan:
    """`subfolder` says which project is meant, in the commits that have one there."""
    known = _projects(tree)
    own = _chosen(known, subfolder)
    built = {path: tree.blobs(path) for path in tree.files if _may_enter_a_wheel(tree, path, own)}
    is_compiled = any(map(_COMPILED_SOURCE.fullmatch, built))
    # A build may read any file of the repo, such as ../csrc, so all of them are in every key.
    parts = tuple(
        Part(
            Project(folder, known[folder], digest((folder, built)), ""),
            is_compiled or any(map(_COMPILING_TOOL.match, known[folder].tools)),
        )
        for folder in _in_order_of_building(known, own)
    )
    has_toolkit = shutil.which("nvcc") or any(map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    search = ("grep", "-lE", _INCLUDES_CUDA, tree.commit)
    lacks_headers = is_compiled and not has_toolkit and git.ask(tree.repo, *search)
    headers = HEADERS_BY_MAJOR[major or MAJORS[-1]] if lacks_headers else None
    return Plan(parts, frozenset(part.project.package for part in parts), headers)


def _projects(tree: Tree) -> dict[str, Metadata]:
    """Return what each folder that can be built into a wheel says of itself."""
    found: dict[str, Metadata] = {}
    for folder in sorted({*tree.folders_with(METADATA), *tree.folders_with("setup.py")}):
        if _OTHERS_CODE.search(folder):
            continue
        try:
            metadata = tree.metadata(folder)
        except BrokenCommit:
            if not found:
                raise
            continue  # such as a template for other projects
        if metadata.is_buildable or f"{folder}setup.py" in tree.files:
            named = _NAME_IN_SETUP.search("\n".join(tree.text(folder + n) for n in _SETUP_FILES))
            package = metadata.package or canonicalize_name(named[1] if named else _UNNAMED)
            found[folder] = replace(metadata, package=package)
    return found


def _chosen(known: dict[str, Metadata], subfolder: str) -> str:
    """Return the folder that was asked for, or else the one nearest to the top."""
    if not known:
        raise BrokenCommit("This commit has no pyproject.toml or setup.py to build a wheel from.")
    if subfolder and subfolder in known:
        return subfolder
    depth = min(folder.count("/") for folder in known)
    nearest = [folder for folder in known if folder.count("/") == depth]
    required = {folder for each in nearest for folder in _in_order_of_building(known, each)[:-1]}
    first, *others = [folder for folder in nearest if folder not in required] or nearest
    if others:
        raise CannotMeasure(
            f"The repo has several projects: {', '.join([first, *others])}. Give the folder of one "
            'as the repo, or as "repo_subdir" in asv.conf.json.'
        )
    return first


def _in_order_of_building(known: dict[str, Metadata], folder: str) -> list[str]:
    """Return the folders of the projects that this one requires, and last its own."""
    order, by_package = list[str](), {each.package: at for at, each in known.items()}

    def visit(at: str, on_the_way: tuple[str, ...]) -> None:
        for need in known[at].needs:
            other = by_package.get(canonicalize_name(need.name), at)
            if other not in (at, *on_the_way, *order):
                visit(other, (*on_the_way, at))
        order.append(at)

    visit(folder, ())
    return order


def _may_enter_a_wheel(tree: Tree, path: str, project: str) -> bool:
    """Leave out docs, tests, workflows and any workspace, which changes with every night."""
    if path.startswith(".github/") or NOT_BUILT.fullmatch(path.removeprefix(project)):
        return False
    folders = (path[: found.end()] for found in re.finditer("/", path))
    return not any(f"{f}asv.conf.json" in tree.files and not project.startswith(f) for f in folders)
