// When a cell runs `main` by itself, and what to tell a user who takes that cell for a program.

#pragma once

#include "Basic/Cell.h"

namespace livecxx {

class Catalog;
class CellTokens;
class DiagnosticLog;

class MainFunction {
public:
  MainFunction(clang::Sema &S, DiagnosticLog &Log, Catalog &Definitions, const CellTokens &T,
               Cell &C);

  /// `D` has been parsed, up to the token at `End`.
  void noteDeclaration(clang::Decl *D, unsigned End);
  /// The `main` that the cell has brought and does not call, if that was not taken before.
  clang::FunctionDecl *takeDue();
  /// Warns of what would not happen to a program. The cell is parsed, perhaps with errors.
  void finishCell();

private:
  std::optional<unsigned> findCall(unsigned Begin) const;
  bool includesAgain(const clang::FunctionDecl &Main) const;
  void warnOfEarlierNames();

  clang::Sema &S;
  DiagnosticLog &Log;
  Catalog &Definitions;
  const CellTokens &T;
  Cell &C;
  clang::FunctionDecl *Due = nullptr;
  bool IsDefinedHere = false;
};

} // namespace livecxx
