// Instances of function templates that depend on a definition which has been replaced.
//
// `std::sort` finds the user's `operator<`, and `std::unordered_map` their `std::hash<T>`, through
// its arguments. Clang keeps an instance for good, so even new code would go on using the old ones.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

namespace livecxx {

class Specialisations;

class DependentInstances {
public:
  DependentInstances(clang::Sema &S, Catalog &Definitions, Specialisations &Templates)
      : S(S), Definitions(Definitions), Templates(Templates) {}

  /// Must see each function that Clang instantiates.
  void noteInstance(clang::FunctionDecl *Instance) { Unsurveyed.push_back(Instance); }
  /// Instantiates again each instance that uses what `C` retired. If that fails, a fixup makes the
  /// next attempt leave them as they are, and count their templates as stale.
  void refresh(Cell &C);

private:
  void survey();

  clang::Sema &S;
  Catalog &Definitions;
  Specialisations &Templates;
  /// The instances that are not in `ByUsed` yet.
  std::vector<clang::FunctionDecl *> Unsurveyed;
  llvm::DenseMap<Entity *, llvm::SmallSetVector<clang::FunctionDecl *, 2>> ByUsed;
};

} // namespace livecxx
