// A cell's tokens. The whole cell is preprocessed before any of it is parsed, so that an item can
// be compared with an earlier one, and mended, before the parser meets it. Every token keeps its
// place in the user's text, so diagnostics do too.

#pragma once

#include "Cell.h"

namespace livecxx {

class Frontend;

class Tokens {
public:
  /// Preprocesses the file that was just entered. A last `;` is supplied where there is none.
  Tokens(Frontend &F, clang::FileID File);

  /// Hands the tokens, as `Mends` change them, to the parser.
  void feed(llvm::ArrayRef<Mend> Mends);
  /// Points each name that a mend qualified at the namespace where the user's is by now.
  void resolveScopes();
  /// Takes back what the parser has not consumed.
  void drain();

  /// Past the end, this gives `eof`.
  const clang::Token &operator[](size_t Index) const { return All[std::min(Index, size())]; }
  size_t size() const { return All.size() - 1; }
  /// The index of the parser's current token.
  unsigned position();
  std::optional<unsigned> indexOf(clang::SourceLocation Loc) const;
  bool isSupplied(unsigned Index) const { return Supplied && Index + 1 == size(); }

  /// The first token from `Begin` on that is outside all brackets and of one of these kinds.
  unsigned find(unsigned Begin, llvm::ArrayRef<clang::tok::TokenKind> Kinds) const;
  /// A hash of the spellings in [Begin, End), whatever `__FILE__` and `__LINE__` stood for.
  size_t hash(unsigned Begin, unsigned End) const;
  /// The user's macros that were expanded in [Begin, End).
  llvm::SmallVector<Entity *> macrosIn(unsigned Begin, unsigned End) const;

private:
  void append(clang::tok::TokenKind Kind, clang::SourceLocation Loc);
  void appendQualified(const clang::Token &Name);
  void appendCopy(const clang::Token &Name, clang::SourceLocation Loc, bool IsArray);

  Frontend &F;
  std::vector<clang::Token> All, Fed;
  std::vector<std::pair<unsigned, Entity *>> MacroUses;
  /// The scope annotations in `Fed`.
  std::vector<unsigned> Scopes;
  bool Supplied = false;
  unsigned Cursor = 0;
};

} // namespace livecxx
