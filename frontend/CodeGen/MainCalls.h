// Sends each call of `main` through the runtime, which gives it arguments, makes `exit` a return
// from it, and tidies up after it. See executor/runtime/program.cpp.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

void routeCallsOfMain(llvm::Function &Main);

/// Whether `Operand` is the `main` of such a call. The runtime does not keep its address.
bool isCalledByRunner(const llvm::CallBase &Call, const llvm::Use &Operand);

} // namespace livecxx
