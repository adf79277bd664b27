// Saves the optimiser from working on functions that it would inline anyway.

#pragma once

#include "Clang.h"

namespace livecxx {

/// LLVM simplifies each function in full before it inlines it, and most of a template's are tiny.
/// This has the private ones inlined first, if with their own callees they are within `Limit`.
void inlineSmallFirst(llvm::Module &M, unsigned Limit);

} // namespace livecxx
