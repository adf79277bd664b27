// Hands a cell's tokens to Clang's parser, with the edits that its fixups ask for. Every token
// keeps its location in the user's text, so diagnostics keep their lines and columns.

#pragma once

#include "Basic/Fixup.h"

namespace livecxx {

class Catalog;
class CellTokens;

class TokenFeeder {
public:
  TokenFeeder(clang::Parser &P, Catalog &Definitions, const CellTokens &T)
      : P(P), S(P.getActions()), Definitions(Definitions), T(T) {}

  /// Makes the cell's first token the parser's current one.
  void feed(llvm::ArrayRef<Fixup> Fixups);
  /// Points each name that a fixup qualified at the namespace which now holds the user's.
  void resolveScopes();
  /// Takes back what the parser has not consumed.
  void drain();
  /// The index, among the cell's tokens, of the parser's current one.
  unsigned position();

private:
  void append(clang::tok::TokenKind Kind, clang::SourceLocation Loc);
  void appendQualified(const clang::Token &Name);
  void appendCopy(const clang::Token &Name, clang::SourceLocation Loc, bool IsArray);

  clang::Parser &P;
  clang::Sema &S;
  Catalog &Definitions;
  const CellTokens &T;
  std::vector<clang::Token> Fed;
  /// The indexes of the scope annotations in `Fed`.
  std::vector<unsigned> Scopes;
  unsigned Cursor = 0;
};

} // namespace livecxx
