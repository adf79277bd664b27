"""Help on magics and on names."""

from livecxx.kernel.magics import inspection
from livecxx.kernel.magics.registry import Call, Magic, find, magic, magics
from livecxx.kernel.session.errors import UsageError


@magic("%help [MAGIC]", "%lsmagic")
def show_help(call: Call) -> None:
    """List the magics, or explain one."""
    if call.argument:
        name = call.argument
        spellings = (each for each in (name, f"%{name}", f"%%{name}") if each in magics())
        call.console.stdout(page(find(next(spellings, "%" + name.removeprefix("%")))))
        return
    listed = dict.fromkeys(magics().values())
    width = max(len(each.usage) for each in listed)
    call.console.stdout("".join(f"{each.usage:{width}}  {each.summary}\n" for each in listed))


@magic("?NAME")
def explain(call: Call) -> None:
    """Show what a name is: its declarations, comments and value. NAME? does the same."""
    if not call.argument or call.argument.startswith("%"):
        return show_help(call)
    name = call.argument.rstrip(".").removesuffix("()")
    if name.endswith(">"):
        name = name.partition("<")[0]
    word = inspection.trailing_identifier(name)
    context = name.removesuffix(word)
    # xeus-cling spells a member of a class `std::vector.size`.
    contexts = dict.fromkeys([context, context.replace(".", "::"), f"std::{context}"])
    pages = (inspection.describe(call.session, each, word, detailed=True) for each in contexts)
    text = next(filter(None, pages), "")
    if not text:
        hint = f" For the magic, try ?%{name}" if f"%{name}" in magics() else ""
        raise UsageError(f"Nothing is declared as {name}.{hint}")
    call.console.display({"text/plain": text})
    return None


def page(subject: Magic) -> str:
    also = f"\n\nAlso spelt {' and '.join(subject.aliases)}" if subject.aliases else ""
    return f"{subject.usage}\n\n{subject.description}{also}\n"
