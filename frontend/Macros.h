// Keeps the catalog's entities for the user's macros.

#pragma once

#include "Catalog.h"

namespace livecxx {

class Macros : public clang::PPCallbacks {
public:
  Macros(clang::Preprocessor &PP, Catalog &Definitions) : PP(PP), Definitions(Definitions) {}

  /// The macros that were expanded, and those that were changed, since the last call.
  std::vector<Entity *> takeExpanded() { return std::exchange(Expanded, {}); }
  std::vector<Entity *> takeRetired() { return std::exchange(Retired, {}); }

  void MacroDefined(const clang::Token &Name, const clang::MacroDirective *Directive) override;
  void MacroUndefined(const clang::Token &Name, const clang::MacroDefinition &,
                      const clang::MacroDirective *) override;
  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &, clang::SourceRange,
                    const clang::MacroArgs *) override;

private:
  clang::Preprocessor &PP;
  Catalog &Definitions;
  std::vector<Entity *> Expanded, Retired;
  /// The cell that had the `#undef` of each.
  llvm::DenseMap<Entity *, unsigned> Undefined;
};

} // namespace livecxx
