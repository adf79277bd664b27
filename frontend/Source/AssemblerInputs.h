// The files that a source's assembly reads with `.incbin` and `.include`.
//
// The assembler opens them only later, in an optimiser, which has another folder, and whose cache
// knows a module by its bitcode alone.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Reads each through `Files`, and puts its full path and the digest of its contents into `M`.
void pinAssemblerInputs(llvm::Module &M, llvm::vfs::FileSystem &Files);

} // namespace livecxx
