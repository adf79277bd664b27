// Has the cell that was just parsed build functions of earlier cells again.

#pragma once

#include "Interpreter/Frontend.h"

namespace livecxx {

/// A definition that `C` repeats unchanged is not compiled again. This gives it the options of `C`.
void renewCodeOptions(Frontend &F, const Cell &C);

/// Adds to the members of `C`, for `%asm`, each function of the user's whose qualified name ends in
/// `Name`, and the members of a class of that name. Instances of templates count.
void addFunctionsCalled(Frontend &F, Cell &C, llvm::StringRef Name);

} // namespace livecxx
