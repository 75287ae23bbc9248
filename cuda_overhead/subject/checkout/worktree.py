"""The working tree as a commit. It is made in a repo of ours, so the user's gains nothing."""

import posixpath
import shutil
import tempfile
from pathlib import Path

from cuda_overhead.subject.base import WORKTREE
from cuda_overhead.subject.checkout import user_repo
from cuda_overhead.system import CannotMeasure, git
from cuda_overhead.system.files import PARTIAL

_IDENTITY = {
    f"GIT_{who}_{key}": "cuda-overhead"
    for who in ("AUTHOR", "COMMITTER")
    for key in ("NAME", "EMAIL")
}


class Snapshot:
    """Tracked files as they are now, and the projects' untracked files that git does not ignore."""

    def __init__(self, checkout: Path, cache: Path, *, whole: bool = False) -> None:
        """With `whole`, the projects' files may lie anywhere in the repo."""
        self._is_whole = whole
        if not user_repo.has_files(checkout):
            raise CannotMeasure(
                f"{WORKTREE} needs a checkout with files, and the repo is a URL or a bare one."
            )
        cache.mkdir(parents=True, exist_ok=True)
        self._folder = tempfile.TemporaryDirectory(prefix=PARTIAL, dir=cache)
        self.repo = Path(self._folder.name).resolve() / "repo"
        user_repo.borrow(checkout, self.repo)
        tree, head = self._write_tree(checkout), git.ask(checkout, "rev-parse", "HEAD")
        self.commit = head
        if tree != git.ask(checkout, "rev-parse", "HEAD^{tree}"):
            command = ("commit-tree", "--no-gpg-sign", "-p", head, "-m", WORKTREE, tree)
            self.commit = git.run(self.repo, *command, variables=_IDENTITY).strip()

    def _write_tree(self, checkout: Path) -> str:
        """Write the checkout's files as a git tree, and return its hash.

        This uses the checkout's own settings, but a copy of its index and our store of objects.
        """
        index = self.repo / ".git/snapshot"
        theirs = checkout / git.ask(checkout, "rev-parse", "--git-path", "index")
        if theirs.is_file():
            shutil.copy2(theirs, index)  # git tells by its time which entries to distrust
        ours = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": f"{self.repo}/.git/objects"}

        def run(*arguments: str) -> str:
            options = ("-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null")
            failure = f"{checkout} could not be read as {WORKTREE}"
            return git.run(checkout, *options, *arguments, failure=failure, variables=ours)

        run("add", "--update")
        if self._is_whole:
            run("add", "--all", "--", ".", *user_repo.beside_the_code(checkout))
            return run("write-tree").strip()
        listed = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        found = filter(None, run(*listed, ":(glob)**/pyproject.toml").split("\0"))
        folders = {posixpath.dirname(path) for path in found if (checkout / path).is_file()}
        if folders := folders - {""}:
            run("add", "--all", "--", *(f":(literal){folder}" for folder in folders))
        return run("write-tree").strip()
