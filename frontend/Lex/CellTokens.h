// A cell's tokens. The whole cell is preprocessed before any of it is parsed, so that an item can
// be compared with an earlier one, and fixed up, before the parser meets it.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class DiagnosticLog;
class GeneratedNames;
class LibraryIncludes;
class MacroTracker;
struct Cell;
struct Entity;

class CellTokens {
public:
  /// Preprocesses `File`, which was just entered. A last `;` is supplied where there is none.
  CellTokens(clang::Preprocessor &PP, clang::FileID File, const Cell &C, MacroTracker &Macros,
             LibraryIncludes &Libraries, GeneratedNames &Generated, DiagnosticLog &Log);

  /// Past the end, this gives `eof`.
  const clang::Token &operator[](size_t Index) const { return All[std::min(Index, size())]; }
  size_t size() const { return All.size() - 1; }
  std::optional<unsigned> indexOf(clang::SourceLocation Loc) const;
  /// Whether the token at `Index` is from the cell's own text, and not from a header.
  bool isInCell(unsigned Index) const;
  /// Whether the token at `Index` is a last `;` that the user did not write.
  bool isSupplied(unsigned Index) const { return Supplied && Index + 1 == size(); }

  /// The first token from `Begin` on that is outside all brackets and of one of these kinds.
  unsigned find(unsigned Begin, llvm::ArrayRef<clang::tok::TokenKind> Kinds) const;
  /// A hash of the spellings in [Begin, End), whatever `__FILE__` and `__LINE__` stood for.
  size_t hash(unsigned Begin, unsigned End) const;
  /// The user's macros that were expanded in [Begin, End).
  llvm::SmallVector<Entity *> macrosIn(unsigned Begin, unsigned End) const;

private:
  void replaceBound(clang::Token &Bracket, uint64_t Value);

  clang::Preprocessor &PP;
  clang::FileID File;
  std::vector<clang::Token> All;
  /// Each expansion of a user's macro, by the index of the token that follows its start.
  std::vector<std::pair<unsigned, Entity *>> MacroUses;
  bool Supplied = false;
};

/// A token that has no spelling of its own.
clang::Token makeToken(clang::tok::TokenKind Kind, clang::SourceLocation Loc);

} // namespace livecxx
