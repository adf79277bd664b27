"""The ``livecxx`` command. A kernel starts through here, so each command imports its own needs."""

import argparse
import gc
import sys
from collections.abc import Sequence

from livecxx.kernel import bundle, cache, resolve
from livecxx.kernel.session import Session
from livecxx.kernel.session.build_profile import CheckLevel
from livecxx.kernel.session.errors import LivecxxError
from livecxx.kernel.session.language import STANDARDS

_CHECKS = [level.value for level in CheckLevel]


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown and arguments.run not in (_install, _serve):
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.rest = [word for word in unknown if word != "--"]
    try:
        status: int = arguments.run(arguments)
    except (LivecxxError, OSError) as error:
        print(f"livecxx: {error}", file=sys.stderr)
        return 1
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="livecxx", description="A Jupyter kernel for C++ and C.")
    parser.add_argument("--version", action="version", version=f"livecxx {bundle.VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: object, summary: str | None) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=run)
        return command

    install = add("install", _install, "Register a kernel with Jupyter.")
    install.epilog = "All other arguments are compiler flags, such as -DNDEBUG or -I/opt/include."
    where = install.add_mutually_exclusive_group()
    where.add_argument("--user", action="store_true", help="for this user (the default)")
    where.add_argument(
        "--sys-prefix",
        dest="prefix",
        action="store_const",
        const=sys.prefix,
        help="in this Python environment",
    )
    where.add_argument("--prefix", help="in PREFIX/share/jupyter")
    install.add_argument("--name", help="as notebooks name it; xcpp17 serves those of xeus-cling")
    install.add_argument("--display-name", help="as the launcher shows it")
    install.add_argument("--std", choices=STANDARDS, help="default: as the name ends, or c++23")
    install.add_argument("--check", choices=_CHECKS, default="on", help="as %%check takes it")

    add("doctor", _doctor, "Check the install by running a cell.")
    resolve.add_arguments(add("resolve", resolve.run, resolve.__doc__))
    add("cache", _clear_cache, "Delete what livecxx has cached.").add_argument(
        "action", choices=["clear"]
    )

    serve = add("serve", _serve, "Be a kernel; Jupyter runs this.")
    serve.epilog = "All other arguments are ipykernel's, such as -f CONNECTION_FILE."
    serve.add_argument("--std", choices=STANDARDS, default="c++23")
    serve.add_argument("--check", choices=_CHECKS, default="on")
    serve.add_argument("--flag", action="append", default=[], help="a compiler flag")
    return parser


def _serve(arguments: argparse.Namespace) -> int:
    # The frontend and the executor start while this process imports ipykernel.
    with Session(std=arguments.std, flags=arguments.flag, check=arguments.check) as session:
        gc.disable()  # What the imports make lives for good, so no collection should walk it.
        from livecxx.kernel.jupyter.app import serve

        gc.freeze()
        gc.enable()
        serve(session, arguments.rest)
    return 0


def _install(arguments: argparse.Namespace) -> int:
    from livecxx.kernel.jupyter.specs import install

    folder = install(
        name=arguments.name,
        display_name=arguments.display_name,
        std=arguments.std,
        check=arguments.check,
        flags=arguments.rest,
        prefix=arguments.prefix,
    )
    print(f"Installed the kernel {folder.name} in {folder}")
    return 0


def _doctor(_: argparse.Namespace) -> int:
    from livecxx.kernel.jupyter.doctor import examine

    return 0 if examine() else 1


def _clear_cache(_: argparse.Namespace) -> int:
    import shutil

    folder = cache.path()
    if folder.exists():
        shutil.rmtree(folder.resolve())
    print(f"Cleared {folder}")
    return 0
