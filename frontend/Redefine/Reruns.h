// Decides, item by item, what a cell repeats of earlier cells and what it defines again.
//
// Clang's own errors say what an item conflicts with, at the price of parsing the cell again with a
// fixup. A guess saves most of those retries: an item that starts as an earlier one did defines the
// same thing.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

namespace livecxx {

class CellTokens;
class Redefinitions;
struct LoggedDiagnostic;

/// Lives while one cell is parsed. `Begin` is always the index of an item's first token.
class Reruns {
public:
  /// `FirstAllocation` was made in the AST's allocator before the cell was preprocessed.
  Reruns(clang::Sema &S, Catalog &Definitions, Redefinitions &Replacer, Cell &C,
         const CellTokens &T, const void *FirstAllocation);

  /// The earlier item that the tokens at `Begin` repeat, if nothing that it uses has changed.
  Item *findUnchanged(unsigned Begin);
  /// Withdraws what the item at `Begin` is expected to define again.
  void withdrawPredicted(unsigned Begin);
  /// Applies a fixup of the item at `Begin` that withdraws a declaration.
  void withdraw(unsigned Begin, const Fixup &Given);
  /// If `Error` is a conflict of the item at `Begin` with an earlier cell, adds a fixup for it.
  /// `Parsed` is that item, if it is a declaration or a statement.
  void fixConflict(unsigned Begin, const Item *Parsed, const LoggedDiagnostic &Error);
  /// Adds the declaration in [Begin, End) to the catalog's items.
  Item &record(Item I, unsigned Begin, unsigned End);
  /// The position from which the function bodies that `I` has just replaced are in force. A program
  /// that declares a function ahead of its definition calls that definition from there on.
  unsigned whereInForce(const Item &I) const;

private:
  bool isInEveryFork(const clang::Decl *D) const;
  void fixDeduction(unsigned Begin, const Item &I);
  void fixFriend(unsigned Begin, const LoggedDiagnostic &Error, clang::FunctionDecl *Pattern);
  unsigned headEnd(unsigned Begin) const;
  size_t head(unsigned Begin) const;
  bool definesClass(unsigned Begin) const;
  void fixSpecialisation(unsigned Begin, const LoggedDiagnostic &Error);
  size_t fingerprint(unsigned Begin, unsigned End) const;
  bool isUnchanged(const Item &I, unsigned Begin) const;
  void noteDeclared(const Item &I, unsigned Begin);
  unsigned whereToWithdraw(const clang::NamedDecl *D, unsigned Begin) const;

  clang::Sema &S;
  Catalog &Definitions;
  Redefinitions &Replacer;
  Cell &C;
  const CellTokens &T;
  /// The bytes in the AST's allocator when the cell began. A declaration from before then has the
  /// same address in every retry, so a fixup may point at it.
  int64_t Watermark;
  /// The first item of this cell that declared each name.
  llvm::DenseMap<clang::DeclarationName, unsigned> FirstDeclared;
};

} // namespace livecxx
