"""Finds out what a script reads, so that its export can be cached by exactly that."""

import os
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import SourceFileLoader, all_suffixes
from pathlib import Path
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

LONGEST_PATH = 1024
FILE_NAME = re.compile(r"[^\s:*?{}]+\.\w{2,12}")
OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))
# Ways to ask whether a file is there.
PROBES = {name: getattr(os, name) for name in ("stat", "lstat", "access")}


def prefixes(folders: Iterable[str | None]) -> tuple[str, ...]:
    resolved = (
        resolve(folder) for folder in folders if folder for resolve in (os.path.abspath, os.path.realpath)
    )
    return tuple(os.path.join(folder, "") for folder in resolved)


class InputWatcher:
    def __init__(self, ignored: Iterable[str]) -> None:
        libraries = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
        libraries += [entry for entry in sys.path if entry.endswith(".zip") and not os.path.exists(entry)]
        packages = [*site.getsitepackages(), site.getusersitepackages()]
        system = ["/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share/zoneinfo"]
        self._ignored = prefixes([*libraries, *packages, *system, os.path.dirname(__file__), *ignored])
        homes = [os.environ.get(name) for name in ("XDG_CACHE_HOME", "TORCH_HOME", "HF_HOME")]
        self._downloads = prefixes([*homes, os.path.expanduser("~/.cache")])
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._written: set[str] = set()
        self._probed: set[str] = set()
        self._variables: set[str] = set()
        self._active = False
        self.is_local = cache(self._is_local)
        sys.addaudithook(self._on_audit)

    def _is_local(self, file: str) -> bool:
        """Whether a file is the user's, not Python's, a package's or ours."""
        own = file == sys.modules["__main__"].__dict__.get("__file__")
        return not (
            own or file.startswith("<") or os.path.join(os.path.abspath(file), "").startswith(self._ignored)
        )

    def _note(self, found: set[str], target: object) -> None:
        if isinstance(target, str | bytes | os.PathLike):
            name = os.fsdecode(target)
            if (
                name
                and "\0" not in name
                and self.is_local(os.path.abspath(name))
                and "__pycache__" not in name
            ):
                found.add(os.path.abspath(name))

    @staticmethod
    def _within_import(frame: FrameType | None) -> bool:
        return frame is not None and frame.f_code.co_filename.startswith("<frozen importlib")

    def _asked_by_script(self, frame: FrameType | None) -> bool:
        """Whether the nearest caller outside the standard library is the user's code."""
        while frame and not self._within_import(frame):
            if frame.f_globals.get("__name__", "").partition(".")[0] not in sys.stdlib_module_names:
                return self.is_local(frame.f_code.co_filename)
            frame = frame.f_back
        return False

    def _on_import(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Each place where a module could be is an input: one that appears there changes the import."""
        for folder in set(sys.path if path is None else path) - {OUR_FOLDER}:
            stem = os.path.join(folder, name.rpartition(".")[2])
            self._note(self._probed, stem)
            for suffix in all_suffixes():
                self._note(self._files, stem + suffix)
            self._note(self._files, os.path.join(stem, "__init__.py"))

    def _on_audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._active:
            return
        if event == "open":
            creates = args[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
            self._note(self._written if creates else self._files, args[0])
        elif event == "os.rename":
            self._note(self._written, args[1])
        elif event == "os.mkdir":
            self._note(self._written, args[0])
        elif event in ("os.listdir", "os.scandir") and not self._within_import(sys._getframe(1)):
            self._note(self._folders, "." if args[0] is None else args[0])

    def note_named_files(self, values: Iterable[object]) -> None:
        for value in values:
            # Not isinstance: that would wake lazy objects.
            if not issubclass(type(value), str | Path):
                continue
            # From Python 3.12, a Path that is still being constructed lacks its attributes.
            with suppress(OSError, ValueError, AttributeError):
                if len(str(value)) < LONGEST_PATH:
                    PROBES["stat"](value)
                    self._note(self._files, value)

    def _on_call(self, frame: FrameType, event: str, _: object) -> None:
        """Native code opens files unseen, so any file that the user's code names counts as read."""
        if event == "call" and frame.f_back and self.is_local(frame.f_back.f_code.co_filename):
            code = frame.f_code
            self.note_named_files(map(frame.f_locals.get, code.co_varnames[: code.co_argcount]))
        elif event == "return" and self.is_local(frame.f_code.co_filename):
            self.note_named_files([*frame.f_locals.values(), *frame.f_code.co_consts])
            # A file that is not there yet, too. Only from the source: a variable could hold a secret.
            for constant in frame.f_code.co_consts:
                if isinstance(constant, str) and FILE_NAME.fullmatch(constant[:LONGEST_PATH]):
                    self._note(self._files, constant)

    @contextmanager
    def watching(self) -> Iterator[None]:
        environ: Any = type(os.environ)
        get_variable, get_code = environ.__getitem__, SourceFileLoader.get_code

        def noting(probe: Callable[..., Any]) -> Callable[..., Any]:
            def noted(path: Any, *arguments: Any, **options: Any) -> Any:
                # `if os.path.exists(weights)` makes even a file's absence an input.
                if self._asked_by_script(sys._getframe(1)):
                    self._note(self._probed, path)
                return probe(path, *arguments, **options)

            return noted

        def variable(mapping: Any, name: Any) -> Any:
            if self._asked_by_script(sys._getframe(1)):
                self._variables.add(os.fsdecode(name))
            return get_variable(mapping, name)

        def code(loader: SourceFileLoader, name: str) -> CodeType | None:
            # Bytecode would litter the project, and misses an edit within the same second.
            if self.is_local(loader.path):
                return loader.source_to_code(loader.get_data(loader.path), loader.path)
            return get_code(loader, name)

        loaders: Any = SourceFileLoader
        environ.__getitem__, loaders.get_code = variable, code
        vars(os).update({name: noting(probe) for name, probe in PROBES.items()})
        # It finds nothing, and sees every import.
        finder = SimpleNamespace(find_spec=self._on_import)
        sys.meta_path.insert(0, finder)
        self._active = True
        sys.setprofile(self._on_call)
        try:
            yield
        finally:
            sys.setprofile(None)
            self._active = False
            sys.meta_path[:] = [other for other in sys.meta_path if other is not finder]
            vars(os).update(PROBES)
            environ.__getitem__, loaders.get_code = get_variable, get_code

    def report(self) -> dict[str, Any]:
        def entry(kind: str, name: str) -> dict[str, Any]:
            # What the script downloads or makes for itself need not be there on another machine.
            made = name in self._written or os.path.join(name, "").startswith(self._downloads)
            return {"kind": kind, "name": name, "optional": made}

        files = self._probed | {name for name in self._files if not os.path.isdir(name)}
        return {
            "inputs": [
                *(entry("file", name) for name in sorted(files)),
                *(entry("folder", name) for name in sorted(self._folders)),
                *({"kind": "variable", "name": name, "optional": False} for name in sorted(self._variables)),
            ],
        }
