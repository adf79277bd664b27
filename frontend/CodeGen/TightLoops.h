// Keeps checks from costing a loop its vectorisation.
//
// The optimiser runs later and elsewhere, so this must foresee what it can do. A loop is *tight* if
// it holds no other loop, and calls only what can be inlined into straight code. Such a loop loses
// its overflow checks, unless one round depends on the last in a way that no vector can follow.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

void relaxTightLoops(llvm::Module &M);

} // namespace livecxx
