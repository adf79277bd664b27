"""Registers further kernels with Jupyter, beside those that come with the package."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ipykernel.kernelapp import IPKernelApp
from jupyter_client.kernelspec import KernelSpecManager

from livecxx.kernel import bundle
from livecxx.kernel.session import Session
from livecxx.kernel.session.errors import CellError, UsageError
from livecxx.kernel.session.language import CXX, C, Language

_SUFFIXES = {"off": "-unchecked", "on": "", "full": "-checked"}
_TITLES = {"off": ", no checks", "on": "", "full": ", all checks"}
_FOLDER_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter", "-L")


def install(
    *,
    name: str | None,
    display_name: str | None,
    std: str | None,
    check: str,
    flags: Sequence[str],
    prefix: str | None,
) -> Path:
    """Register a kernel that runs in this Python, under ``prefix`` or for this user."""
    std = std or _standard_of(name or "")
    language = Language.of(std)
    year = std[-2:].removeprefix(language.default_standard[-2:])
    name = name or language.kernel_name + year + _SUFFIXES[check]
    if not name.strip("."):
        raise UsageError(f"{name} cannot be a kernel's name")
    flags = list(_anchored(flags))
    _check(std, flags)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "kernel")
        folder.mkdir()
        for file in (bundle.ROOT / "kernelspec").iterdir():
            shutil.copyfile(file, folder / file.name)
        spec = json.loads((folder / "kernel.json").read_text())
        options = [f"--std={std}", *(f"--flag={flag}" for flag in flags)]
        if check != "on":
            options.append(f"--check={check}")
        # The shipped specs find the command from their own folder, and this one may be anywhere.
        program = [sys.executable, "-P", "-m", "livecxx.kernel"]
        spec["argv"] = [*program, "serve", *options, "-f", "{connection_file}"]
        is_ours = name.removesuffix(_SUFFIXES[check]).rstrip("0123456789") == language.kernel_name
        origin = "livecxx" if is_ours else name
        title = language.title(std)
        spec["display_name"] = display_name or f"{title}{_TITLES[check]} ({origin})"
        spec["language"] = language.id
        if hasattr(IPKernelApp, "curve_secretkey"):  # Older versions of ipykernel cannot encrypt.
            spec["metadata"]["supported_encryption"] = ["curve"]
        (folder / "kernel.json").write_text(json.dumps(spec, indent=2) + "\n")
        try:
            installed = KernelSpecManager().install_kernel_spec(
                str(folder), name, user=prefix is None, prefix=prefix
            )
        except ValueError as error:
            raise UsageError(str(error)) from error
    return Path(installed)


def _standard_of(name: str) -> str:
    """What a kernel's name implies: c, xc17 and livecxx-c11 are C, and xcpp17 is C++."""
    is_c = re.fullmatch(r"(x|.*[-_])?c\d*", name, re.IGNORECASE)
    language, by_name = (C, f"gnu{name[-2:]}") if is_c else (CXX, f"c++{name[-2:]}")
    return by_name if by_name in language.standards else language.default_standard


def _anchored(flags: Sequence[str]) -> Iterator[str]:
    """A kernel starts in its notebook's folder, so no search path may depend on this one."""
    remaining = iter(flags)
    for flag in remaining:
        name = next(filter(flag.startswith, _FOLDER_FLAGS), None)
        if name and (folder := flag.removeprefix(name) or next(remaining, "")):
            yield name + os.path.abspath(os.path.expanduser(folder))
        else:
            yield flag


def _check(std: str, flags: Sequence[str]) -> None:
    """Refuse now the flags with which no cell would run."""
    if not flags:
        return
    try:
        with Session(std=std, flags=flags) as session:
            session.execute("0;")
    except CellError as error:
        raise UsageError(error.report) from error
