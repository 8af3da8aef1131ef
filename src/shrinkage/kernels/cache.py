"""Compiled kernels on disk.

A file holds one kernel for one list of argument types, and its name is a hash of all that its code
depends on. There is no index, so processes that write at once cannot mix up each other's entries.
A file that is damaged counts as absent, and a folder that cannot be written is passed over.
"""

import hashlib
import os
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import platformdirs

from shrinkage.kernels.processor import PROCESSOR

_KERNELS = Path(__file__).parent
_IMPORT = re.compile(
    rb"^ *(?:from|import) shrinkage\.kernels([\w.]*)(?: import (\([^)]*\)|.*))?", re.M
)
_HASH_LENGTH = 16


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_HASH_LENGTH]


@cache
def _read(file: Path) -> tuple[str, set[Path]]:
    """A file's hash, and the kernel files that it imports."""
    source, imported = file.read_bytes(), set()
    for module, names in _IMPORT.findall(source):
        path = _KERNELS.joinpath(*module.decode().split("."))
        if path.is_dir():
            imported |= {path / f"{name}.py" for name in re.findall(r"\w+", names.decode())}
        elif path.name != "compiler":  # It affects the code only through the options.
            imported.add(path.with_suffix(".py"))
    return digest(source), {path for path in imported if path.exists()}


def stamp(file: Path, options: object) -> str:
    """A hash of a kernel's file, the kernel files that it can reach, and how it is compiled."""
    reached, pending = set(), {file, Path(__file__).with_name("intrinsics.py")}
    while pending:
        reached |= pending
        pending = {path for known in pending for path in _read(known)[1]} - reached
    sources = sorted(_read(path)[0] for path in reached)
    tools = sys.implementation.cache_tag, sys.platform, llvmlite.__version__
    return digest(repr((sources, options, tools, PROCESSOR)).encode())


def folders(file: Path) -> list[Path]:
    """Where the kernels of a source file are kept, in order of preference."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen) / "shrinkage"]
    return [file.parent / "__pycache__", platformdirs.user_cache_path("shrinkage")]


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


class KernelFiles:
    """The files of one kernel. Each starts with a hash of the rest."""

    def __init__(self, function: Callable[..., Any], options: object) -> None:
        file = Path(function.__code__.co_filename)
        self.stamp = stamp(file, options)
        self._prefix = f"{file.stem}.{function.__name__}-{self.stamp}-"
        self._folders = folders(file)

    @cached_property
    def exist(self) -> bool:
        """Whether the kernel has been compiled for some types of argument."""
        return any(name.startswith(self._prefix) for path in self._folders for name in _names(path))

    def _paths(self, key: str) -> list[Path]:
        return [folder / f"{self._prefix}{digest(key.encode())}.nbc" for folder in self._folders]

    def read(self, key: str) -> bytes | None:
        for path in self._paths(key):
            with suppress(OSError):
                content = path.read_bytes()
                if content[:_HASH_LENGTH] == digest(content[_HASH_LENGTH:]).encode():
                    return content[_HASH_LENGTH:]
        return None

    def write(self, key: str, content: bytes) -> None:
        for path in self._paths(key):
            partial = path.with_name(f"{uuid.uuid4().hex}.tmp")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(digest(content).encode() + content)
                partial.replace(path)
                return
            except OSError:
                with suppress(OSError):
                    partial.unlink()
