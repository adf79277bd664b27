// Precompiles the header that every session starts from.

#pragma once

#include "Clang.h"

namespace livecxx {

/// Writes the PCH that `Compiler`'s invocation asks for, with nothing left in it to instantiate.
bool precompile(clang::CompilerInstance &Compiler);

/// Does the instantiating that Clang leaves for the end of a translation unit.
void finishInstantiations(clang::Sema &S);

} // namespace livecxx
