// Finds what the last version of an edited cell, file or header had, and this version lacks.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

namespace livecxx {

class HeaderTracker;

/// Lives while one cell is parsed.
class DroppedDefinitions {
public:
  DroppedDefinitions(clang::Sema &S, Catalog &Definitions, Cell &C)
      : S(S), Definitions(Definitions), C(C) {}

  /// Notes that the cell has `I`, anew or unchanged, in its own text at the token `Begin`.
  void noteItem(Item &I, unsigned Begin);

  /// Once the cell is parsed, adds a fixup for each definition that it has dropped. If its origin
  /// is not known, lists in `C.Rivals` the overloads that it may have been meant to drop.
  void find(const HeaderTracker &Headers);

private:
  struct Declared {
    clang::NamedDecl *Decl;
    unsigned Begin;
  };

  void findInHeaders(const HeaderTracker &Headers);
  void findInOrigin();
  void findRivals();
  bool isSoleSource(clang::NamedDecl *D) const;
  std::optional<unsigned> whereToDrop(clang::NamedDecl *D) const;

  clang::Sema &S;
  Catalog &Definitions;
  Cell &C;
  llvm::MapVector<clang::DeclarationName, llvm::SmallVector<Declared, 1>> ByName;
};

} // namespace livecxx
