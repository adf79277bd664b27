// Top-level statements. Each is parsed inside a function of its own: in Clang's TopLevelStmtDecl,
// a lambda or a local class has no function to be mangled in, and CodeGen crashes on it.

#pragma once

#include "Clang.h"

namespace livecxx {

class Frontend;
class Tokens;

class Statements {
public:
  Statements(Frontend &F, Tokens &T) : F(F), T(T) {}

  /// Whether the item at `Begin`, where the parser is, is a declaration.
  bool isDeclaration(unsigned Begin);
  /// Whether the statement at `Begin` is the cell's last expression, with no `;` of the user's.
  bool isResult(unsigned Begin) const;

  /// Each of these gives the function that does it.
  clang::FunctionDecl *parse(unsigned Begin);
  clang::FunctionDecl *show(clang::VarDecl *V);
  clang::FunctionDecl *callMain(clang::FunctionDecl *Main);

private:
  using Body = llvm::SmallVectorImpl<clang::Stmt *>;

  clang::FunctionDecl *wrap(clang::SourceLocation Loc, llvm::function_ref<void(Body &)> Fill);
  void addResult(Body &Out, clang::ExprResult Result);
  void parseResult(Body &Out);
  void parseOne(Body &Out);
  bool isFunctionalCast(unsigned Begin) const;

  Frontend &F;
  Tokens &T;
};

} // namespace livecxx
