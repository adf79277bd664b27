"""Magics that take the session back, or set how it works."""

import shlex

from livecxx.kernel.magics.registry import Call, magic, unquote

_SECRETS = ("key", "token", "secret", "pass", "_pwd", "credential", "auth", "cookie")


@magic("%undo", ".undo")
def undo(call: Call) -> None:
    """Take back the last C++ that ran: its names, and all that it did to memory.

    What it wrote to files stays. One cell can be taken back, not several.
    """
    call.session.undo(call.console)


@magic("%reset [-f]")
def reset(call: Call) -> None:
    """Destroy every variable, and forget all definitions and loaded libraries.

    The folder, the environment, the flags and the search paths stay. It never asks; -f is accepted
    for those who know it from IPython.
    """
    if call.argument not in ("", "-f"):
        raise call.misuse()
    call.session.reset(call.console)


@magic("%checkpoint [on|off]")
def checkpoint(call: Call) -> None:
    """Show or set whether a crash rolls back to before its cell.

    With it off, cells that rewrite gigabytes need less memory and time, but a crash restarts
    the session and %undo cannot work.
    """
    if not call.argument:
        call.console.stdout(f"Checkpoints are {'on' if call.session.checkpoints else 'off'}.\n")
    elif call.argument in ("on", "off"):
        call.session.checkpoints = call.argument == "on"
    else:
        raise call.misuse()


@magic("%output [LINES|all]")
def output(call: Call) -> None:
    """Show or set how many lines of output a cell shows. It starts at 5000.

    Past the limit a cell shows only its last 100 lines, and all of its text goes to a file. The
    bounds on bytes and on displays grow with it. With `all` there is no bound, and an endless loop
    can freeze the browser.
    """
    lines = call.argument.replace(",", "").replace("'", "")
    if not call.argument:
        limit = call.output_limit.lines
        shown = "all of its output" if limit is None else f"up to {limit:,} lines"
        call.console.stdout(f"A cell shows {shown}.\n")
    elif call.argument == "all":
        call.output_limit.lines = None
    elif lines.isdecimal() and len(lines) < 16 and int(lines):
        call.output_limit.lines = int(lines)
    else:
        raise call.misuse()


@magic("%check [off|on|full]")
def check(call: Call) -> None:
    """Show or set how much is checked as cells run. It starts as on.

    on catches a bad index, an overrun and a use of freed memory, at nearly full speed. full adds
    AddressSanitizer and UBSan; if anything is defined, it waits for %reset.
    """
    if not call.argument:
        call.console.stdout(f"Checks are {call.session.check}.\n")
        return
    if call.argument not in ("off", "on", "full"):
        raise call.misuse()
    call.session.check = call.argument
    if call.session.check != call.argument:
        call.console.notice("All checks will take effect after %reset")


@magic("%opt [0|1|2|3]")
def optimise(call: Call) -> None:
    """Show or set the optimisation level of the cells to come. It starts at 2."""
    level = call.argument.lstrip("-").removeprefix("O")
    if not call.argument:
        call.console.stdout(f"The optimisation level is {call.session.optimisation}.\n")
    elif level in ("0", "1", "2", "3"):
        call.session.optimisation = int(level)
    else:
        raise call.misuse()


@magic("%flags [FLAG...]")
def flags(call: Call) -> None:
    """Show the compiler flags, or add to them.

    Macros, include folders, warnings, and flags that change only code, such as -ffast-math and
    -Rpass=loop-vectorize, apply to the next cell. Those that change the language, such as
    -fno-rtti, wait for %reset, and a notice says so.
    """
    if not call.argument:
        call.console.stdout(shlex.join([f"-std={call.session.std}", *call.session.flags]) + "\n")
    elif waiting := call.session.add_flags(call.words()):
        call.console.notice(f"{shlex.join(waiting)} will take effect after %reset")


@magic("%cd [FOLDER]")
def change_folder(call: Call) -> None:
    """Change the current folder; with no argument, show it."""
    if call.argument:
        folder = call.path().resolve()
        if not folder.is_dir():
            raise call.misuse(f"{call.word()} is not a folder")
        call.session.chdir(folder)
    call.console.stdout(f"{call.session.config.folder}\n")


@magic("%env [VARIABLE[=VALUE]]")
def environment(call: Call) -> None:
    """List the environment variables, show one, or set one.

    The list hides values whose names suggest a secret, since notebooks get shared.
    """
    variables = call.session.config.environment
    name, separator, value = call.argument.partition("=" if "=" in call.argument else " ")
    name = name.strip()
    if separator and name:
        call.session.setenv(name, unquote(value.strip()))
    elif not call.argument:
        for name, value in sorted(variables.items()):
            is_secret = any(word in name.lower() for word in _SECRETS)
            call.console.stdout(f"{name}={'<hidden>' if is_secret else value}\n")
    elif name in variables:
        call.console.stdout(f"{variables[name]}\n")
    else:
        raise call.misuse(f"{name or 'That'} is not set")
