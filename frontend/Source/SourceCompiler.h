// Compiles one C or C++ source file as a translation unit of its own, in a process of its own.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

struct CompiledSource {
  /// Empty if the file has an error.
  std::string Bitcode;
  /// {inputs, reads_clock}, and with bitcode all that SourceModule.h lists.
  llvm::json::Object Description;
};

/// Compiles the input of `Compiler`. Its source manager lives on, for the diagnostics.
CompiledSource compileSource(clang::CompilerInstance &Compiler);

} // namespace livecxx
