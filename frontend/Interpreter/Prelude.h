// Precompiles the header that every session starts from.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Writes the PCH that `Compiler`'s invocation asks for, with nothing left in it to instantiate.
bool precompile(clang::CompilerInstance &Compiler);

} // namespace livecxx
