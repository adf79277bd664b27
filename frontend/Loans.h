// Which top-level objects hold addresses inside which others, as far as initialisers and statements
// show it. A replaced object must outlive its loans.
//
// An object is known by the declaration that defined it, so a loan does not pass to its successor.

#pragma once

#include "Borrowing.h"

namespace livecxx {

/// The definition of the object that `V` names now.
const clang::VarDecl *objectOf(const clang::VarDecl *V);

class Loans {
public:
  /// Records the addresses that the initialiser of a definition gives it.
  void record(const clang::VarDecl *V);
  /// Records the addresses that a statement stores and overwrites. Gives whether any loan ended.
  bool record(const clang::Stmt *Statement);

  /// The objects that may point into `Lender`. Some may have been replaced since.
  llvm::ArrayRef<const clang::VarDecl *> holdersOf(const clang::VarDecl *Lender) const;

private:
  using Objects = llvm::SmallSetVector<const clang::VarDecl *, 2>;

  void visit(const clang::Stmt *S, bool Certain);
  void visitCall(const clang::CallExpr *Call, bool Certain);
  void assign(const clang::Expr *Target, const clang::Expr *Source, bool Certain);
  void store(const clang::Expr *Target, const clang::Expr *Source, bool Certain, bool ByReference);
  void add(const clang::VarDecl *Holder, const clang::VarDecl *Lender);
  void passOn(const clang::VarDecl *Holder, const clang::VarDecl *From);
  void end(const clang::VarDecl *Holder, const clang::VarDecl *Lender);

  llvm::DenseMap<const clang::VarDecl *, Objects> HoldersOf, LendersOf;
  bool Ended = false;
};

} // namespace livecxx
