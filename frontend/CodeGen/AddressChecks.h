// AddressSanitizer's pass, which llvmlite lacks, and what all checks add beside it.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Checks each access in `M` against the sanitizer's shadow memory. Variables are left to the
/// executor, which gives them room between poisoned margins.
void checkAddresses(llvm::Module &M);

} // namespace livecxx
