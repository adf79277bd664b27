"""What pkg-config knows of the installed packages."""

import collections
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from livecxx.executor import log
from livecxx.kernel import bundle
from livecxx.kernel.session.errors import UsageError

_TIME_LIMIT = 20  # seconds


@dataclass(frozen=True)
class Package:
    """What compiling against a package takes, and linking with it."""

    flags: tuple[str, ...]
    library_folders: tuple[str, ...]
    libraries: tuple[str, ...]  # each a path or -lNAME


def find_package(name: str, environment: Mapping[str, str] = os.environ) -> Package:
    """Ask pkg-config about a package. Raises ``UsageError``."""
    flags = shlex.split(_pkg_config(["--cflags", "--", name], environment))
    linking = shlex.split(_pkg_config(["--libs", "--", name], environment))
    return Package(
        tuple(flags),
        tuple(word[2:] for word in linking if word.startswith("-L")),
        tuple(word for word in linking if word.startswith(("-l", "/"))),
    )


def packages_with(header: str, environment: Mapping[str, str] = os.environ) -> list[str]:
    """A package for each different file that ``#include <header>`` could then mean."""
    try:
        built_in = _pkg_config(["--variable=pc_path", "pkg-config"], environment).strip()
    except UsageError as error:
        log.debug("no package for %s: %s", header, error)
        return []
    folders = [*_added_folders(environment), environment.get("PKG_CONFIG_LIBDIR", built_in)]
    descriptions: dict[str, Path] = {}  # As for pkg-config, the first of a name hides the others.
    for folder in filter(None, ":".join(folders).split(":")):
        for description in sorted(Path(folder).glob("*.pc")):
            descriptions.setdefault(description.stem, description)
    # Reading the files is far quicker than running pkg-config once for each.
    families = collections.defaultdict(list)
    for name, description in descriptions.items():
        paths = (os.path.join(each, header) for each in _includes(description))
        if not os.path.isabs(header) and (path := next(filter(os.path.isfile, paths), None)):
            families[os.path.realpath(path)].append(name)
    # Of a family that shares a folder, prefer the one that the header is named for, then the base.
    project = header.partition("/")[0].partition(".")[0].lower()
    return sorted(
        min(family, key=lambda name: (project not in name.lower(), len(name)))
        for family in families.values()
    )


def include_hint(header: str, environment: Mapping[str, str] = os.environ) -> str:
    """A line that names the packages that have a header which was not found, if any has."""
    match packages_with(header, environment):
        case []:
            return ""
        case [owner]:
            return f"The package {owner} has {header}. To use it, first run: %pkg {owner}"
        case owners:
            choices = " or ".join(f"%pkg {owner}" for owner in owners)
            return f"Several packages have {header}. To choose one, first run: {choices}"


def _added_folders(environment: Mapping[str, str]) -> list[str]:
    """The user's folders of descriptions, and then those of the active environments."""
    own = environment.get("PKG_CONFIG_PATH", "").split(":")
    active = [
        str(prefix / folder / "pkgconfig")
        for prefix in bundle.environments()
        for folder in ("lib", "share")
    ]
    return [*filter(None, own), *active]


def _pkg_config(arguments: Sequence[str], environment: Mapping[str, str]) -> str:
    try:
        result = subprocess.run(
            ["pkg-config", "--short-errors", "--print-errors", *arguments],
            env={**environment, "PKG_CONFIG_PATH": ":".join(_added_folders(environment))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
            check=False,
        )
    except FileNotFoundError as error:
        raise UsageError("pkg-config is not installed") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"pkg-config failed: {error}") from error
    if result.returncode != 0:
        reason = result.stderr.strip().splitlines() or [f"it cannot describe {arguments[-1]}"]
        raise UsageError(f"pkg-config: {reason[0]}")
    return result.stdout


def _includes(description: Path) -> Iterator[str]:
    """The ``-I`` folders of a .pc file's own Cflags, without those of the packages it requires."""
    variables = {"pcfiledir": str(description.parent)}
    try:
        for line in description.read_text(errors="replace").splitlines():
            line = Template(line.partition("#")[0]).safe_substitute(variables)
            field, _, value = line.partition(":")
            if field.strip().lower() == "cflags":
                words = shlex.split(value.replace("-isystem ", "-I").replace("-I ", "-I"))
                yield from (word[2:] for word in words if word.startswith("-I"))
            elif "=" in field:
                name, _, value = line.partition("=")
                variables[name.strip()] = value.strip()
    except (OSError, ValueError) as error:  # One broken package must not hide the others.
        log.debug("cannot read %s: %s", description, error)
