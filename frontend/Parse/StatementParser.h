// Top-level statements. Each is parsed inside a function of its own: in Clang's TopLevelStmtDecl,
// a lambda or a local class has no function to be mangled in, and CodeGen crashes on it.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class Catalog;
class CellTokens;
class DiagnosticLog;
class ResultCapture;
class TokenFeeder;

class StatementParser {
public:
  StatementParser(clang::Parser &P, DiagnosticLog &Log, Catalog &Definitions,
                  ResultCapture &Results, const CellTokens &T, TokenFeeder &Feeder)
      : P(P), S(P.getActions()), Log(Log), Definitions(Definitions), Results(Results), T(T),
        Feeder(Feeder) {}

  /// Whether the item at `Begin`, where the parser is, is a declaration.
  bool isDeclaration(unsigned Begin);
  /// Whether the statement at `Begin` is the cell's last expression, with no `;` of the user's.
  bool isResult(unsigned Begin) const;

  /// Parses the statement at `Begin`, and gives the function that holds it.
  clang::FunctionDecl *parse(unsigned Begin);
  /// A function that makes the value of `V` the cell's result.
  clang::FunctionDecl *show(clang::VarDecl *V);
  /// A function that calls `Main` as the start of a program would.
  clang::FunctionDecl *callMain(clang::FunctionDecl *Main);

  using Body = llvm::SmallVectorImpl<clang::Stmt *>;
  /// A new function, inside which `Fill` is called to parse or build its statements.
  clang::FunctionDecl *wrap(clang::SourceLocation Loc, llvm::function_ref<void(Body &)> Fill);

private:
  void addResult(Body &Out, clang::ExprResult Result);
  void parseResult(Body &Out);
  void parseOne(Body &Out);
  bool isFunctionalCast(unsigned Begin) const;

  clang::Parser &P;
  clang::Sema &S;
  DiagnosticLog &Log;
  Catalog &Definitions;
  ResultCapture &Results;
  const CellTokens &T;
  TokenFeeder &Feeder;
};

/// A call in `Root` whose callee `Matches`, or null.
const clang::CallExpr *findCall(const clang::Stmt *Root,
                                llvm::function_ref<bool(const clang::FunctionDecl *)> Matches);

} // namespace livecxx
