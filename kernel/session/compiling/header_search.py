"""Finds the headers that a cell could not: by cling's pragmas in headers, and by pkg-config."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from string import Template

from livecxx.executor import log
from livecxx.kernel import bundle
from livecxx.kernel.session.compiling.diagnostics import missing_header
from livecxx.kernel.session.compiling.frontend import Fields
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.flags import classify


def extend_search(answer: Fields, config: SessionConfig, notify: Callable[[str], None]) -> bool:
    """Add the folders that a compiled cell calls for. True if a refused one may now compile."""
    known = len(config.include_paths)
    for name, path in _pragmas(answer["pragmas"], config):
        # A set-up header may name the folders of several machines.
        if name == "add_include_path" and os.path.isdir(config.path(path)):
            config.add_include_path(path)
        elif name == "add_library_path" and os.path.isdir(config.path(path)):
            config.add_library_path(path)
    header = missing_header(answer["diagnostics"])
    lacks_library = header and not header.endswith(".h") and not config.language.has_cxx_library
    if lacks_library and (bundle.ROOT / f"include/c++/{header}").is_file():
        notify(f"<{header}> is a header of C++, and this code is C")
    elif header and len(config.include_paths) == known:
        _use_package(header, config, notify)
    return bool(header) and len(config.include_paths) > known


def libraries_to_load(answer: Fields, config: SessionConfig) -> list[str]:
    return [path for name, path in _pragmas(answer["pragmas"], config) if name == "load"]


def _pragmas(pragmas: Sequence[Fields], config: SessionConfig) -> Iterator[tuple[str, str]]:
    """Each one's name and argument. A path counts from the current folder, or else the header's."""
    for pragma in pragmas:
        path = Template(pragma["argument"]).safe_substitute(config.environment)
        beside = config.path(pragma["header"]).parent / path
        is_beside = not os.path.exists(config.path(path)) and os.path.exists(beside)
        yield pragma["name"], str(beside) if is_beside else path


def _versioned_folders(header: str) -> list[Path]:
    """For a package with no description, those such as opencv4/ that have opencv2/core.hpp."""

    def stem(name: str) -> str:
        return name.rstrip("0123456789.-_").lower()

    project = stem(header.partition("/")[0])
    return [
        folder
        for root in bundle.include_folders()
        for folder in root.glob("*[0-9]")
        if stem(folder.name) == project and os.path.isfile(folder / header)
    ]


def _use_package(header: str, config: SessionConfig, notify: Callable[[str], None]) -> None:
    """Take what compiling against the package needs. Its symbols then find their libraries."""
    from livecxx.kernel.session.pkg_config import find_package, packages_with

    owners = packages_with(header, config.environment)
    if not owners and len(folders := _versioned_folders(header)) == 1:
        config.add_include_path(folders[0])
        notify(f"Using {folders[0]} for {header}")
    if len(owners) != 1:
        return
    with log.suppress(UsageError):  # The cell's error then names the package, and %pkg says why.
        package = find_package(owners[0], config.environment)
        effects = classify(package.flags)
        # Nobody asked for a flag that would change the language at the next reset.
        flags = [
            *(f"-I{folder}" for folder, _ in effects.include_paths if os.path.isdir(folder)),
            *(
                flag
                for flag in package.flags
                if flag.startswith("-D") and not flag.startswith("-D_")
            ),
            *(f"-L{folder}" for folder in package.library_folders if os.path.isdir(folder)),
        ]
        known = len(config.include_paths)
        config.add_flags(classify(flags))
        if len(config.include_paths) > known:
            notify(f"Using the package {owners[0]} for {header}")
