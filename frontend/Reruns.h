// Decides, item by item, what a cell repeats of earlier cells and what it defines again.
//
// Clang's own errors say what an item conflicts with, at the price of another attempt. Most of
// those are saved by a guess: an item that starts as an earlier one did defines the same thing.

#pragma once

#include "Catalog.h"
#include "Cell.h"

namespace livecxx {

class Frontend;
class Tokens;
struct Report;

class Reruns {
public:
  Reruns(Frontend &F, Cell &C, const Tokens &T);

  /// The earlier item that the tokens at `Begin` repeat, if nothing that it uses has changed.
  const Item *findUnchanged(unsigned Begin);
  /// Withdraws what the item at `Begin` is expected to define again.
  void makeWay(unsigned Begin);
  /// Mends the conflict with an earlier cell that `R` reports in the item at `Begin`, if it is one.
  void mend(unsigned Begin, const Report &R);
  /// Mends the cell so that it starts without what its edited headers no longer declare.
  void withdrawDropped();
  /// Adds the declaration in [Begin, End) to the catalog's items.
  Item &record(Item I, unsigned Begin, unsigned End);

private:
  unsigned headEnd(unsigned Begin) const;
  size_t head(unsigned Begin) const;
  void mendSpecialisation(unsigned Begin, const Report &R);
  size_t fingerprint(unsigned Begin, unsigned End) const;
  bool isUnchanged(const Item &I, unsigned Begin) const;
  void noteDeclared(const Item &I, unsigned Begin);
  unsigned whereToWithdraw(const clang::NamedDecl *D, unsigned Begin) const;

  Frontend &F;
  Cell &C;
  const Tokens &T;
  /// The AST's size when the cell began. What lies below this is in every fork of that state.
  int64_t Watermark;
  /// The first item of this cell that declared each name.
  llvm::DenseMap<clang::DeclarationName, unsigned> FirstDeclared;
};

} // namespace livecxx
