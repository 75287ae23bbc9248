"""The files under the site's data/ folder.

A page opened from file:// may not fetch, so each is a script that hands over its JSON.
"""

import hashlib
import json
from pathlib import Path

from cuda_overhead.system.json_data import numbers_as_json


class PageData:
    def __init__(self, site: Path) -> None:
        self._folder = site / "data"

    def put(self, name: str, data: object) -> None:
        self._write(name, json.dumps(data, separators=(",", ":"), allow_nan=False).encode())

    def put_numbers(self, name: str, data: object) -> None:
        """Write data that is mostly numbers, with null for NaN."""
        self._write(name, numbers_as_json(data))

    def _write(self, name: str, text: bytes) -> None:
        path = self._folder / f"{name}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        # As a string: an object literal would take a key named __proto__ for its prototype.
        quoted = text.replace(b"\\", b"\\\\").replace(b"'", b"\\'").replace(b"<", b"\\x3c")
        path.write_bytes(b"Data.receive('%b');\n" % quoted)


def file_name(text: str) -> str:
    """Return a file name that stands for the text.

    Whatever the text, the name is safe in a path and a URL, and the same at the next publish.
    """
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
