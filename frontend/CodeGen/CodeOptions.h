// The flags that change only code, such as -ffast-math. They belong to each function of the user's,
// and not to the session, so they can change between cells and leave earlier functions as they are.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// `Options` are words between commas, which kernel/session/code_flags.py lists.
/// Gives whether that changes `F`. A library's function takes none: it gets those of each caller.
bool setCodeOptions(llvm::Function &F, llvm::StringRef Options);

/// Carries out the options of the functions in `M`. With `Callees`, each calls copies of the
/// libraries' inline functions and templates that have its options too.
void applyCodeOptions(llvm::Module &M, bool Callees);

} // namespace livecxx
