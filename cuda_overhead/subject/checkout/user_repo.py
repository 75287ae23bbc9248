"""Find the user's repo and ask about it. Nothing here writes to it."""

import re
import shlex
from pathlib import Path, PurePosixPath

from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.subject.checkout import mirror
from cuda_overhead.system import CannotMeasure, git

_URL = re.compile(r"""["']?(\w[\w+.-]*:/|[\w.-]+@[\w.-]+:)""")


def locate(location: str, cache: Path) -> Path:
    """Return the top of a working tree, a bare repo, or our mirror of a URL."""
    if _URL.match(location):
        return _with_history(mirror.updated(location, cache), location)
    return _with_history(_top(Path(location).expanduser()), location)


def at_path(path: Path) -> Path:
    """Return the top of the working tree or the bare repo that holds this folder."""
    return _with_history(_top(path), str(path))


def _with_history(repo: Path, location: str) -> Path:
    is_url = bool(_URL.match(location))
    if git.run(repo, "rev-parse", "--is-shallow-repository").strip() == "true":
        deepen = "in that repo: git" if is_url else f"with: git -C {shlex.quote(str(repo))}"
        raise CannotMeasure(
            f"The repo is {shown(location)}, a shallow clone, so it lacks the history and the tags "
            f"that versions come from. Deepen it {deepen} fetch --unshallow --tags"
        )
    if not git.ask(repo, "rev-list", "-1", "--all"):
        raise CannotMeasure(f"The repo is {shown(location)}, which has no commits.")
    return repo


def subfolder(location: str, configured: str) -> str:
    """Return the folder within the repo that the config or the location names, with a slash."""
    if configured.strip("./"):
        return f"{PurePosixPath(configured.strip('/'))}/"
    path = Path(location).expanduser()
    return git.ask(path, "rev-parse", "--show-prefix") if not _URL.match(location) else ""


def has_files(repo: Path) -> bool:
    return git.ask(repo, "rev-parse", "--is-inside-work-tree") == "true"


def shown(location: str) -> str:
    """Return the repo's name for a message. A URL may hold a token, so it is not shown."""
    may_be_url = bool(re.search("[:@]", location)) and not Path(location).is_dir()
    return "the one at the given URL" if may_be_url else location


def _top(path: Path) -> Path:
    remedy = 'Set CUDA_OVERHEAD_REPO, or "repo" in asv.conf.json, to a git repo.'
    if not path.is_dir():
        name = str(path) if shown(str(path)) == str(path) else "is no valid URL, and as a path it"
        raise CannotMeasure(f"The repo {name} does not exist. {remedy}")
    if found := git.ask(path, "rev-parse", "--show-toplevel"):
        return Path(found)
    failure = f"{path} is no git repo. {remedy} git says"
    return Path(git.run(path, "rev-parse", "--absolute-git-dir", failure=failure).strip())


def branches(repo: Path) -> list[str]:
    """The default one first, and a detached HEAD last."""
    found = git.run(repo, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
    remote = git.ask(repo, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    current = git.ask(repo, "symbolic-ref", "--short", "HEAD")
    likely = [remote.removeprefix("origin/"), "main", "master", current]
    first = [name for name in likely if name in found][:1] or [remote] * bool(remote)
    return list(dict.fromkeys([*first, *found, *["HEAD"] * (not current)]))


def has_uncommitted_changes(repo: Path) -> bool:
    status = ("--no-optional-locks", "status", "--porcelain", "--", ".", *beside_the_code(repo))
    return bool(git.ask(repo, *status))


def beside_the_code(repo: Path) -> list[str]:
    """Return git's pathspecs that leave out the workspaces and environments within the repo."""
    marks = (":(glob)*/**/asv.conf.json", ":(glob)*/**/pyvenv.cfg")
    found = git.ask(repo, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *marks)
    folders = {PurePosixPath(path).parent for path in found.split("\0") if path}
    has_project = (repo / f / name for f in folders for name in ("pyproject.toml", "setup.py"))
    projects = {file.parent for file in has_project if file.is_file()}
    return [f":(exclude,literal){f}" for f in sorted(folders) if repo / f not in projects]


def copy_commit(repo: Path, commit: str, folder: Path) -> None:
    """Check a commit out, with the history and tags that the projects take versions from."""
    if git.ask(repo, "config", "--get-regexp", r"remote\..*\.promisor"):
        git.run(repo, "archive", "--output=/dev/null", commit)  # fetches a partial clone's files
    borrow(repo, folder)
    git.run(folder, "-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", commit)
    if (folder / ".gitmodules").is_file():
        _copy_submodules(repo, folder)


def _copy_submodules(repo: Path, folder: Path) -> None:
    """Take each from the user's own clone if that has it, and else from its URL."""
    clones = Path(git.run(repo, "rev-parse", "--absolute-git-dir").strip(), "modules")
    listed = git.ask(folder, "config", "--file", ".gitmodules", "--name-only", "--list")
    for name in re.findall(r"(?m)^submodule\.(.+)\.url$", listed):
        if (clones / name).is_dir():
            git.run(folder, "config", f"submodule.{name}.url", str(clones / name))
    update = ("submodule", "update", "--quiet", "--init", "--recursive")
    try:
        git.run(folder, "-c", "protocol.file.allow=always", *update)
    except CannotMeasure:  # git's own words may hold a URL's token
        raise UnmeasurableCommit(
            "The commit's submodules could not be checked out. Run `git submodule update --init` "
            "in your clone, and fetch their history."
        ) from None


def borrow(repo: Path, folder: Path) -> None:
    """A clone with no files, which reads its objects from `repo`."""
    options = ("--quiet", "--shared", "--no-checkout", "--template=")
    git.run(repo, "clone", *options, ".", str(folder.absolute()))
