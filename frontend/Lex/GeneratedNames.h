// Keeps the names that macros make from `__COUNTER__` and `__LINE__` the same when a cell is run
// again, and apart from those of other cells.
//
// Test frameworks name each case's function like that. The counter has moved on when the cell is
// run again, so the new function would not replace the old one; and every cell has a line 1. So
// such a name is changed after preprocessing. The values of the two macros stay as they are.

#pragma once

#include "Basic/Clang.h"

#include <map>

namespace livecxx {

class GeneratedNames : public clang::PPCallbacks {
public:
  explicit GeneratedNames(clang::Preprocessor &PP) : PP(PP) {}

  /// Renames the generated names among `Tokens`, which were just read from `File`.
  void stabilise(llvm::MutableArrayRef<clang::Token> Tokens, clang::FileID File,
                 llvm::StringRef OriginId);

  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &, clang::SourceRange,
                    const clang::MacroArgs *) override;

private:
  struct Number {
    std::string Digits;
    bool IsLine;
  };
  /// An origin, and a generated name without its number.
  using Family = std::pair<std::string, std::string>;

  std::optional<Family> familyOf(const clang::Token &Name, llvm::StringRef OriginId) const;

  clang::Preprocessor &PP;
  /// What the two macros stood for in this cell, by the outermost macro use that they were in.
  llvm::DenseMap<clang::SourceLocation, llvm::SmallVector<Number, 2>> Numbers;
  /// The names of each family, in the order of their first use in a cell.
  std::map<Family, std::vector<clang::IdentifierInfo *>> Known;
  llvm::DenseSet<const clang::IdentifierInfo *> Taken;
};

} // namespace livecxx
