"""Run pip, which brings the user's indexes, proxy and certificates with it.

What pip prints can hold an index's token, so it goes only into a local log. An error gives the
cause in our own words.
"""

import ast
import os
import re
import shutil
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cuda_overhead.system import CannotMeasure, digest, processes, scratch_folder

RETRY_WAITS_S = (1.0, 4.0)
"""Before each further try, when an index is overloaded. pip itself gives up at the first 429."""

_PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
_SECTIONS = ("global", "install", "download", ":env:")
"""Of pip's configuration. A later one wins."""

_NO_CONSTRAINTS = dict.fromkeys(("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"), os.devnull)
"""The user's constraints are for their own environments. They would rule out our pins, or change
what is cached under a key that lacks them. pip ignores an empty value."""

_MAIN_INDEX = re.compile(r"Looking in indexes: ([^,\s]+)")
_NOT_FETCHED = re.compile(r"Could not fetch URL (https?:\S+): (?!404 Client Error)")
_OVERLOADED = re.compile(
    r"\b(429|5\d\d) (Client|Server) Error|too many \d+ error responses|HTTP error (429|5\d\d)"
)
_REFUSED = re.compile(r"\b40[137] Client Error|HTTP error 40[137]|User for \S+: |EOFError")
_UNREACHABLE = re.compile(r"ConnectionPool\(|IncompleteRead|Connection broken|incomplete-download")
_WRONG_HASH = re.compile(r"DO NOT MATCH THE HASHES|Expected sha256")


class NotInstallable(CannotMeasure):
    """pip failed, though no index did. The index may lack a package, or the pins conflict."""


@dataclass(frozen=True)
class Pip:
    logs: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def with_dated_sources_alone(self, empty_folder: Path) -> "Pip":
        """Return a pip that ignores the user's folders of wheels, which no date would limit."""
        extra = settings().get("extra-index-url", "").split()
        on_the_web = " ".join(url for url in extra if url.lower().startswith("http"))
        nothing = empty_folder.as_uri()  # pip ignores an empty value
        return Pip(
            self.logs, {"PIP_FIND_LINKS": nothing, "PIP_EXTRA_INDEX_URL": on_the_web or nothing}
        )

    def run(self, failure: str, *arguments: str | Path, output: Path | None = None) -> str:
        """Run one command, and return its log. `failure` says what could not be done.

        pip takes an index that fails for one that has no files, and goes on with its other sources.
        So where the result depends on the index, pass the `output` folder: such a success then
        counts as a failure, and the folder is emptied before pip tries again.
        """
        for wait_s in (*RETRY_WAITS_S, None):
            succeeded, log = self._try(arguments)
            is_overloaded = bool(_OVERLOADED.search(log))
            if succeeded and not (output and (is_overloaded or _main_index_failed(log))):
                return log
            if wait_s is None or not is_overloaded:
                raise self._error(failure, log, arguments)
            if output:
                shutil.rmtree(output, ignore_errors=True)
                output.mkdir()
            time.sleep(wait_s)
        raise AssertionError("the last try returns or raises")

    def versions(self, package: str, python: Path) -> list[str]:
        """Return the package's releases that have a wheel for that Python, oldest first."""
        command = ("--python", python, "index", "versions", "--only-binary=:all:", package)
        log = self.run(f"Could not list the releases of {package}", *command)
        return str(re.findall(r"Available versions: (.*)", log)[-1]).split(", ")[::-1]

    def _try(self, arguments: tuple[str | Path, ...]) -> tuple[bool, str]:
        """Return whether pip succeeded, and all that it logged."""
        with scratch_folder(self.logs) as scratch:
            (log := scratch / "log").touch()
            options = ("--quiet", "--no-input", "--no-cache-dir", "--retries=2", f"--log={log}")
            try:
                processes.output(
                    [*_PIP, *options, *arguments],
                    "pip failed",
                    env={**os.environ, **_NO_CONSTRAINTS, **self.variables},
                )
            except processes.Failed as error:
                return False, log.read_text("utf-8", "replace") + error.said
            return True, log.read_text("utf-8", "replace")

    def _error(self, failure: str, log: str, arguments: object) -> CannotMeasure:
        file = self.logs / f"pip-{digest(arguments)}.log"
        file.touch(0o600)
        file.write_text(log, "utf-8", "replace")
        kind = CannotMeasure
        if _WRONG_HASH.search(log):
            cause = (
                "a downloaded wheel has the wrong hash, and was not used. Check which index pip "
                "uses, and that the ledger is unedited"
            )
        elif _OVERLOADED.search(log):
            cause = "the package index is overloaded or out of order. Try again later"
        elif _REFUSED.search(log):
            cause = "the package index refuses access. Check the credentials in pip's settings"
        elif _UNREACHABLE.search(log) or _main_index_failed(log):
            cause = (
                "the package index is unreachable. Check the network and pip's settings. For a "
                "host with no network, run `cuda-overhead pack` on another, and copy "
                "wheelhouse/ here"
            )
        else:
            kind = NotInstallable
            cause = "pip found no versions that fit, or could not install them. Check its settings"
        return kind(f"{failure}: {cause}. pip's output is in {file}.")


def _main_index_failed(log: str) -> bool:
    """An extra index may fail for good: some images name one that is gone, or that answers 403."""
    main = match[1].rstrip("/") if (match := _MAIN_INDEX.search(log)) else ""
    return any(url.startswith(main.partition("?")[0]) for url in _NOT_FETCHED.findall(log))


def settings() -> dict[str, str]:
    """Return pip's settings from its files and variables, by the name of the option."""
    try:
        env = os.environ | {"PIP_QUIET": "0"}  # a quiet pip lists nothing
        listed = processes.output([*_PIP, "config", "list"], "pip failed", env=env)
    except processes.Failed:
        raise CannotMeasure("pip cannot read its settings. `pip config list` says why.") from None
    entries = re.findall(r"^([^.\n]+)\.([\w-]+)=(.*)$", listed, re.MULTILINE)
    return {
        name: ast.literal_eval(value)
        for wanted in _SECTIONS
        for section, name, value in entries
        if section == wanted
    }
