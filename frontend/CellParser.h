// Parses a cell, one top-level item at a time.

#pragma once

#include "Reruns.h"
#include "Statements.h"
#include "Tokens.h"

namespace livecxx {

class CellParser {
public:
  /// `File`, the text of `C`, has just been entered.
  CellParser(Frontend &F, Cell &C, clang::FileID File);

  void parse();

private:
  void parseItems();
  void applyMends(unsigned Begin);
  void findMends(unsigned Begin, size_t FirstReport, const Item *I);
  const Item *parseUserItem(unsigned Begin);
  bool parseNamespace(unsigned Begin);
  const Item *parseDeclaration(unsigned Begin);
  const Item *addStatement(clang::FunctionDecl *Function, clang::SourceRange Range);
  llvm::SmallVector<clang::Decl *, 1> parseWithClang();
  void skipTo(unsigned End);
  void noteLast(const Item &I, unsigned End);
  void runMain();
  void instantiate();

  Frontend &F;
  Cell &C;
  clang::Parser &P;
  clang::Sema &S;
  Tokens T;
  Statements Code;
  Reruns Earlier;
  /// The mends that this attempt began with, by token.
  std::multimap<unsigned, Mend> Given;
  /// A `main` that the cell has defined and does not call.
  clang::FunctionDecl *Main = nullptr;
  /// The variable whose definition ends the cell, with no `;`.
  clang::VarDecl *Shown = nullptr;
};

} // namespace livecxx
