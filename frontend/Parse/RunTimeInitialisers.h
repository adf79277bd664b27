// Lets a top-level variable of C have any initialiser that a local one may have.
//
// The initialiser is parsed inside a function of its own. If it is no constant, CodeGen is told to
// ignore it, and that function assigns it. The function is a constructor with the priority of the
// variable's event, just like the one that CodeGen would make in C++.

#pragma once

#include "Basic/Cell.h"

namespace livecxx {

class AbiTags;
class StatementParser;

/// Makes `V` a definition that starts as zero, without giving Clang a value that it could fold.
void defineAsZero(clang::VarDecl *V);

class RunTimeInitialisers {
public:
  RunTimeInitialisers(clang::Parser &P, StatementParser &Statements, AbiTags &Tags)
      : P(P), S(P.getActions()), Statements(Statements), Tags(Tags) {}

  /// Parses the declaration at which the parser stands, which defines no function.
  void parseDeclaration();
  /// Makes the compound literals of the top-level statement in `Function` outlive that function, as
  /// they would last to the end of `main`.
  void extendLiterals(clang::FunctionDecl *Function);
  /// A function that runs the initialiser of `V`, which its own event then leaves out.
  clang::FunctionDecl *takeAsStatement(clang::VarDecl *V);
  /// Has each initialiser run at the event of its variable.
  void schedule(const Cell &C);

private:
  void parseInitialiser(clang::VarDecl *V);
  void extendLiteralsIn(clang::Stmt *&Node);
  clang::Expr *reference(clang::VarDecl *V);
  clang::Expr *assignment(clang::VarDecl *V, clang::Expr *Value);

  clang::Parser &P;
  clang::Sema &S;
  StatementParser &Statements;
  AbiTags &Tags;
  llvm::DenseMap<const clang::Decl *, clang::FunctionDecl *> Functions;
};

} // namespace livecxx
