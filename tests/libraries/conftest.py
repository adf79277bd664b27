"""Tiny real libraries, built by the system's compiler."""

import subprocess

import pytest

from livecxx.resolver import LibraryResolver, PathKind, SearchPath


class Workshop:
    """Builds libraries under one folder. A source is C, or a list of functions to define."""

    def __init__(self, root):
        self.root = root

    def shared(self, name, source, *flags, language="c"):
        # Sonames, needed libraries and hash tables are what the tests say, on any distribution.
        return self._compile(name, source, language, "-shared", "-Wl,--no-as-needed", *flags)

    def program(self, name, source, *flags):
        return self._compile(name, source, "c", *flags)

    def archive(self, name, *sources, flags=(), language="c"):
        members = [
            self._compile(f"{name}-members/{number}.o", source, language, "-c", *flags)
            for number, source in enumerate(sources)
        ]
        self.run("ar", "rcs", name, *members)
        return self.root / name

    def file(self, name, content):
        path = self._place(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o644)
        return path

    def link(self, name, target):
        self._place(name).symlink_to(target)

    def run(self, *command, **options):
        subprocess.run(command, cwd=self.root, check=True, text=True, umask=0o022, **options)

    def resolver(self, *user, hook=None, **others):
        """A resolver over folders here alone: ``resolver("mine", system=["lib"])``."""
        paths = [
            SearchPath(self.root / folder, PathKind[kind.upper()])
            for kind, folders in {"user": user, **others}.items()
            for folder in folders
        ]
        return LibraryResolver(paths, should_scan=hook, cache_folder=self.root / "cache")

    def ranking(self, resolver, symbol, **options):
        """The libraries that could be loaded for a symbol, the best first, as relative paths."""
        candidates = resolver.resolve([symbol], **options).candidates[symbol]
        return [str(c.library.path.relative_to(self.root)) for c in candidates if c.is_eligible]

    def _compile(self, name, source, language, *flags):
        if not isinstance(source, str):
            source = "".join(f"int {function}(void) {{ return 1; }}\n" for function in source)
        output = self._place(name)
        compiler = ("gcc", "-w", "-fPIC", "-fno-builtin", "-x", language, "-", "-x", "none")
        self.run(*compiler, "-o", output, *flags, input=source)
        return output

    def _place(self, name):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path.resolve())
