// Saves the optimiser from working on functions that it would inline anyway.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// LLVM simplifies each function in full before it inlines it, and most of a template's are tiny.
/// This marks a private function `alwaysinline` if it has at most `Limit` instructions, counting
/// those that are inlined into it.
void inlineSmallFirst(llvm::Module &M, unsigned Limit);

} // namespace livecxx
