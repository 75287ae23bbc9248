"""Read from Valgrind's log of system calls what a process took from outside.

That sees the files of any language and any library, and also those that were sought and missing.
"""

import posixpath
import re
from dataclasses import dataclass, field

_WITH_A_PATH = re.compile(
    r"sys_(?P<call>open\w*|\w*stat\w*|\w*access\w*|readlink\w*|chdir) "
    r"\( (?:(?P<folder>-?\d+), )?0x[0-9a-f]+\((?P<path>.*?)\)(?=, \d| \))"
)
_ELSEWHERE = re.compile(r"sys_(execve\w*|connect|fchdir) \( (?!0x[0-9a-f]+\(\S*/ldconfig\))")
"""ldconfig, which Python asks where a library is, reads only what the loader has opened too."""
_WORKING_FOLDER = ("4294967196", "-100", "18446744073709551516")
"""AT_FDCWD, as Valgrind's versions print it."""


@dataclass
class OpenedFiles:
    working_folder: str
    paths: dict[str, bool] = field(default_factory=dict)
    """For each, whether it was opened. The others were only looked at."""
    is_complete: bool = True
    """Otherwise the process ran a program, used a socket or opened what the log cannot name."""

    def take_in(self, log: str) -> None:
        self.is_complete &= not _ELSEWHERE.search(log)
        for found in _WITH_A_PATH.finditer(log):
            if not (path := found["path"]):
                continue  # it asks about a file that is already open
            if found["folder"] not in (None, *_WORKING_FOLDER) and not path.startswith("/"):
                self.is_complete = False
            path = posixpath.join(self.working_folder, path)
            if found["call"] == "chdir":
                self.working_folder = path
            self.paths[path] = self.paths.get(path, False) or found["call"].startswith("open")
