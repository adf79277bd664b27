// Enters the user's macros in the catalog, and notes where they are expanded and changed.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

class MacroTracker : public clang::PPCallbacks {
public:
  MacroTracker(clang::Preprocessor &PP, Catalog &Definitions) : PP(PP), Definitions(Definitions) {}

  /// The macros that were expanded since the last call.
  std::vector<Entity *> takeExpanded() { return std::exchange(Expanded, {}); }
  /// The macros of earlier cells that were changed or taken away since the last call.
  std::vector<Entity *> takeRetired();

  /// Undefines the macro of `E`. It is retired unless the cell defines it again, the same.
  void undefine(Entity &E);
  /// Does that for each macro that an earlier version of the newest cell defined.
  void undefineOwn();

  void MacroDefined(const clang::Token &Name, const clang::MacroDirective *Directive) override;
  void MacroUndefined(const clang::Token &Name, const clang::MacroDefinition &,
                      const clang::MacroDirective *) override;
  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &, clang::SourceRange,
                    const clang::MacroArgs *) override;

private:
  clang::Preprocessor &PP;
  Catalog &Definitions;
  std::vector<Entity *> Expanded, Retired;
  /// Those that `undefine` has taken away in this cell.
  std::vector<Entity *> Suspended;
  /// The cell that had the `#undef` of each.
  llvm::DenseMap<Entity *, unsigned> Undefined;
};

} // namespace livecxx
