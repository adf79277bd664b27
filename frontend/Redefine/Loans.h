// Which top-level objects hold addresses inside which others, as far as initialisers and statements
// show it. A replaced object must outlive its loans. In doubt a loan lasts: that costs a notice and
// some memory, where the other mistake costs a dangling pointer.
//
// An object is known by the declaration that defined it, so a loan does not pass to its successor.

#pragma once

#include "Redefine/Places.h"

namespace livecxx {

class Loans {
public:
  /// Records the addresses that the initialiser of a definition gives it.
  void record(const clang::VarDecl *V);
  /// Records the addresses that a statement stores and overwrites. Gives whether any loan ended.
  bool record(const clang::Stmt *Statement);
  /// Brings back the loans that `Statement`, the last one recorded, ended. It did not run.
  void retract(const clang::Stmt *Statement);

  /// The objects that may point into `Lender`. Some may have been replaced since.
  llvm::SmallVector<const clang::VarDecl *> holdersOf(const clang::VarDecl *Lender) const;

private:
  struct Loan {
    const clang::VarDecl *Lender;
    Place Holder;
    bool operator==(const Loan &) const = default;
  };

  void visit(const clang::Stmt *S, bool Certain);
  void visitCall(const clang::CallExpr *Call, bool Certain);
  void assign(const clang::Expr *Target, const clang::Expr *Source, bool Certain);
  void handOver(Place Target, const clang::Expr *Source, const clang::FunctionDecl *Keeper,
                bool Certain);
  llvm::SmallVector<const clang::VarDecl *>
  lendersFor(const clang::VarDecl *Holder, const clang::Expr *Source, bool ByReference) const;
  void add(Loan L);
  void endAt(const Place &Overwritten);

  llvm::DenseMap<const clang::VarDecl *, std::vector<Loan>> HeldBy;
  /// Those that hold a loan from each object, or once did.
  llvm::DenseMap<const clang::VarDecl *, llvm::SmallSetVector<const clang::VarDecl *, 2>> Borrowers;
  const clang::Stmt *Current = nullptr;
  std::vector<std::pair<const clang::Stmt *, Loan>> Ended;
};

} // namespace livecxx
