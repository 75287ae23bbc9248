"""Make the small workspace of a library, with its example and its workflows."""

import re
from collections.abc import Mapping
from pathlib import Path

from cuda_overhead.app import init
from cuda_overhead.subject.checkout import library, user_repo
from cuda_overhead.subject.checkout.projects import Tree
from cuda_overhead.system import CannotMeasure, git

USUAL_FOLDER = "overhead"
EXAMPLE = "benchmarks/example.py"
_TEMPLATE = init.TEMPLATE / "for_libraries"
_WORKFLOWS = ("overhead.yml", "overhead-nightly.yml")
_HOSTED = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?([\w.-]+\.\w+)(?::\d+)?[:/]([\w.-]+/[\w./-]+?)(?:\.git)?/?"
)
"""A remote's URL, in any of git's spellings. Its user and its token are left out."""
_SAFE_IN_A_WORKFLOW = re.compile(r"[\w./-]+")


def create(folder: Path, location: Path) -> Path:
    """Make the workspace for the repo at that location. Return the folder of its workflows."""
    repo = user_repo.at_path(location)
    tree = Tree(repo, git.run(repo, "rev-parse", "HEAD").strip())
    parts = library.plan(tree, user_repo.subfolder(str(location), ""), None).parts
    project = parts[-1].project
    settings = init.for_repo(folder, location) | {"project": project.package} | _links(repo)
    is_inside = folder.resolve().is_relative_to(repo)
    workflows = repo / ".github/workflows" if is_inside else folder / "workflows"
    values = {
        "WORKSPACE": folder.resolve().relative_to(repo).as_posix() if is_inside else USUAL_FOLDER,
        "DEFAULT_BRANCH": settings["branches"][0],
        "mylib": _import_name(tree, project.folder, project.package),
    }
    if odd := [each for each in values.values() if not _SAFE_IN_A_WORKFLOW.fullmatch(each)]:
        raise CannotMeasure(f"A workflow cannot name {odd[0]!r}. Use letters, digits and . - _.")
    if taken := [workflows / name for name in _WORKFLOWS if (workflows / name).exists()]:
        raise CannotMeasure(f"{taken[0]} exists already. Move it away first.")
    init.copy_into(folder, [f for f in init.files(bare=True) if f.stem != "example"], settings)
    _fill_in(_TEMPLATE / "example.py", folder / EXAMPLE, values)
    for name in _WORKFLOWS:
        _fill_in(_TEMPLATE / name, workflows / name, values)
    return workflows


def _links(repo: Path) -> dict[str, str]:
    """Return the config's links, which lead to where the repo is hosted, or else nowhere."""
    if not (found := _HOSTED.fullmatch(git.ask(repo, "config", "remote.origin.url"))):
        return {"project_url": "#"}
    home = f"https://{found[1]}/{found[2]}"
    return {"project_url": home, "show_commit_url": f"{home}/commit/"}


def _import_name(tree: Tree, project: str, package: str) -> str:
    """Guess what the example is to import: the package's name, or else the one package there is."""
    pattern = re.compile(rf"{re.escape(project)}(?:src/|python/)?(\w+)/__init__\.py")
    found = {match[1] for path in tree.files if (match := pattern.fullmatch(path))}
    found -= {"tests", "test", "benchmarks", "examples", "docs"}
    by_name = re.sub(r"\W", "_", package)
    return found.pop() if len(found) == 1 else by_name


def _fill_in(template: Path, target: Path, values: Mapping[str, str]) -> None:
    text = re.sub(
        rf"\b({'|'.join(values)})\b", lambda at: values[at[1]], template.read_text("utf-8")
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, "utf-8")
