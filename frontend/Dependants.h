// The instances of function templates that found something of the user's by its arguments: an
// operator, or a specialisation such as `std::hash<T>`. Clang keeps an instance for good, so when
// what it found is replaced, even new code would go on using the old one.

#pragma once

#include "Catalog.h"
#include "Cell.h"

namespace livecxx {

class Frontend;

class Dependants {
public:
  explicit Dependants(Frontend &F) : F(F) {}

  /// Instantiates again each instance that uses what `C` retired. If that fails, a mend makes the
  /// next attempt leave them as they are, and count their templates as stale.
  void refresh(Cell &C);

private:
  void survey();

  Frontend &F;
  llvm::DenseMap<Entity *, llvm::SmallSetVector<clang::FunctionDecl *, 2>> ByUsed;
};

} // namespace livecxx
