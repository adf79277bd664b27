"""Magics for files and the shell."""

from __future__ import annotations

from typing import TYPE_CHECKING

from livecxx.kernel.magics import generated
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.magics.standalone import run_alone
from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.errors import CompileError, LinkError, UsageError
from livecxx.kernel.session.language import Language

if TYPE_CHECKING:
    from livecxx.valueprint import Value


@magic("%%file [-a] FILE", "%%writefile")
def write_file(call: Call) -> None:
    """Write the rest of the cell to a file, or with -a append it.

    Missing folders are made.
    """
    append, name = call.option_and_word("-a", "--append")
    path = call.path(name)
    content = (call.body.removesuffix("\n") + "\n" if call.body else "").encode()
    verb = "Appended to" if append else "Overwrote" if path.exists() else "Wrote"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab" if append else "wb") as file:
        file.write(content)
    call.console.notice(f"{verb} {name}")


@magic("%run FILE")
def run_file(call: Call) -> Value | None:
    """Run a source file as a cell. If it defines main, main runs.

    Its definitions stay in the session, until it is run again without them. The file must be UTF-8.
    A .c file is C in every kernel, and a .cpp file C++. One that is not in the kernel's language
    runs alone, as with %%program.
    """
    path = call.path()
    if path.exists() and not path.is_file():
        raise call.misuse(f"{call.word()} is not a file")
    try:
        code = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{call.word()}:{line}: this is not UTF-8; save the file as UTF-8"
        ) from None
    if (language := Language.of_file(path.name)) and language is not call.session.config.language:
        try:
            run_alone(call.session, call.console, code, call.word(), language=language)
        except (CompileError, LinkError) as error:
            error.report = (
                f"{error.report.rstrip()}\n{call.word()} is {language.name}, "
                "so it was built alone. To call its functions from cells, %load it."
            )
            raise
        return None
    source = Source(code, call.word(), f"file {str(path.resolve())!a}", is_file=True)
    return call.session.run_source(source, call.console)


@magic("!COMMAND")
def shell(call: Call) -> None:
    """Run a shell command, and show its output as it comes.

    It runs in the session's folder and environment, with no input. If a cell has declared `done`,
    then `!done` is C++; `! command done` is not.
    """
    if not call.argument:
        raise call.misuse()
    if status := generated.run_command(call, call.argument):
        call.console.notice(f"The command ended with status {status}")
