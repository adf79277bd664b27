// Makes the module of a source file fit for the JIT, and for being replaced by its next version.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// What CodeGen knew of the module's symbols, and the IR does not say.
struct SourceFacts {
  llvm::StringMap<const clang::ValueDecl *> Declarations;
  /// The symbols of the variables that were marked with `FirstPriority` plus their index.
  std::vector<std::string> Ordered;
};

/// Rewrites `M`, and describes it as kernel/session/project/translation.py reads it:
/// {symbols, classes, initialisers, declared_in}.
llvm::json::Object prepareSourceModule(llvm::Module &M, const SourceFacts &Facts);

} // namespace livecxx
