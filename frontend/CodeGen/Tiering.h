// Library code that would take seconds to optimise goes into *tiered* units. The kernel compiles
// each of those twice: at once into *baseline* code, and in the background into optimised code,
// over which the executor then patches the baseline's functions. The store sees only one hot unit.

#pragma once

#include "CodeGen/LinkPlan.h"

namespace livecxx {

/// Whether the user wrote `S`, and neither a library nor CodeGen did.
bool isUsersFunction(const Symbol &S);

struct TieredPartition {
  std::vector<Root> Roots;
  /// If not, the cell waits for its optimised code. It is cached with the others all the same.
  bool HasBaseline = true;
};

/// The tiered units that are to be built before the rest of `Whole`, callees first.
/// They reach no function of the user's. Empty if there is too little such code. This marks the
/// bulky functions among them.
std::vector<TieredPartition> partitionLibraryCode(IRStore &Code, const LinkPolicy &Policy,
                                                  const LinkPlan &Whole);

/// Has each function that `M` exports tell the runtime when its baseline version is called.
void addBaselineHooks(llvm::Module &M);

/// Whether the user's code under `Roots` reads a clock, and so may be timing something.
bool readsClock(const IRStore &Code, llvm::ArrayRef<Root> Roots);

} // namespace livecxx
