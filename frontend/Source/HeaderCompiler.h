// Precompiles a library's header on top of the prelude, or of another such header.

#pragma once

#include "Lex/ProcessorMacros.h"

namespace livecxx {

struct HeaderJob {
  /// Lines that give the header its context, and then its `#include`.
  std::string Text;
  /// A name for that text, which no other precompiled header has.
  std::string Name;
  /// Each folder, and whether it is a library's.
  std::vector<std::pair<std::string, bool>> SearchPath;
  HeaderPolicy Policy;
};

/// Writes the file that `Compiler`'s invocation names, and its `HeaderFacts`. Gives {path, roots,
/// inputs, is_usable}: where the header was found, the first part of each name that was searched
/// for, what `FileRecorder` noted, and whether the file can stand in for the text. It cannot if the
/// header has errors or warnings, or is not the same each time.
llvm::json::Object compileHeader(clang::CompilerInstance &Compiler, const HeaderJob &Job);

} // namespace livecxx
