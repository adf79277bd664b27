#include "Lex/MacroTracker.h"

using namespace clang;

namespace livecxx {

void MacroTracker::undefine(Entity &E) {
  const SourceLocation Loc = Definitions.cellStart(Definitions.cell());
  PP.appendMacroDirective(const_cast<IdentifierInfo *>(E.MacroName),
                          new (PP.getPreprocessorAllocator()) UndefMacroDirective(Loc));
  Suspended.push_back(&E);
}

void MacroTracker::undefineOwn() {
  const SourceManager &SM = PP.getSourceManager();
  for (Entity *E : Definitions.macros()) {
    const bool IsOwn =
        Definitions.cellOrigin(E->Cell) == Definitions.cellOrigin(Definitions.cell()) &&
        SM.isWrittenInMainFile(SM.getIncludeLoc(SM.getFileID(E->Macro->getDefinitionLoc())));
    if (E->Live && IsOwn && PP.isMacroDefined(E->MacroName))
      undefine(*E);
  }
}

std::vector<Entity *> MacroTracker::takeRetired() {
  for (Entity *E : std::exchange(Suspended, {}))
    if (E->Live && !PP.isMacroDefined(E->MacroName)) {
      E->Live = false;
      Retired.push_back(E);
    }
  return std::exchange(Retired, {});
}

void MacroTracker::MacroDefined(const Token &Name, const MacroDirective *Directive) {
  // The predefined macros come before any cell.
  if (!Definitions.hasBegun() || !isInUserCode(PP.getSourceManager(), Name.getLocation()))
    return;
  const MacroInfo *Macro = Directive->getMacroInfo();
  Entity *Old = Definitions.macroNamed(Name.getIdentifierInfo());
  if (Old && Old->Live && Old->Macro->isIdenticalTo(*Macro, PP, /*Syntactically=*/true)) {
    Old->Cell = Definitions.cell();
    Undefined.erase(Old);
    return;
  }
  // A macro that served its turn and was undefined is meant to leave its users as they are. But
  // `#undef` may also stand just ahead of the `#define` of a cell that is run again.
  const unsigned Now = Definitions.cell();
  if (Old && Old->Live && Old->Cell != Now && Undefined.lookup_or(Old, Now) == Now) {
    Old->Live = false;
    Retired.push_back(Old);
  }
  Definitions.addMacro(Name.getIdentifierInfo(), Macro);
}

void MacroTracker::MacroUndefined(const Token &Name, const MacroDefinition &,
                                  const MacroDirective *) {
  Entity *E = Definitions.macroNamed(Name.getIdentifierInfo());
  if (E && isInUserCode(PP.getSourceManager(), Name.getLocation()))
    Undefined.try_emplace(E, Definitions.cell());
}

void MacroTracker::MacroExpands(const Token &Name, const MacroDefinition &, SourceRange,
                                const MacroArgs *) {
  if (Entity *E = Definitions.macroNamed(Name.getIdentifierInfo()))
    Expanded.push_back(E);
}

} // namespace livecxx
