#include "Macros.h"

#include "Cell.h"

using namespace clang;

namespace livecxx {

void Macros::MacroDefined(const Token &Name, const MacroDirective *Directive) {
  if (!isInUserCode(PP.getSourceManager(), Name.getLocation()))
    return;
  const MacroInfo *Macro = Directive->getMacroInfo();
  Entity *Old = Definitions.macroNamed(Name.getIdentifierInfo());
  if (Old && Old->Macro->isIdenticalTo(*Macro, PP, /*Syntactically=*/true)) {
    Old->Cell = Definitions.cell();
    return;
  }
  // Within one cell, `#undef` and `#define` are meant to leave the code between them as it is.
  if (Old && Old->Cell != Definitions.cell()) {
    Old->Live = false;
    Retired.push_back(Old);
  }
  Definitions.addMacro(Name.getIdentifierInfo(), Macro);
}

void Macros::MacroExpands(const Token &Name, const MacroDefinition &, SourceRange,
                          const MacroArgs *) {
  if (Entity *E = Definitions.macroNamed(Name.getIdentifierInfo()))
    Expanded.push_back(E);
}

} // namespace livecxx
