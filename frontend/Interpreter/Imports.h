// The symbols that cells leave to the user's sources and libraries, as those are edited.

#pragma once

#include "Interpreter/Frontend.h"

namespace livecxx {

/// Has the code that uses these symbols linked again, since they have new addresses.
void outdateImports(Frontend &F, const llvm::json::Array &Moved);

/// Gives each import whose declaration `C` has retired a name of its own in the store. A C symbol
/// shows no type, so earlier code could not otherwise be told from code for the next declaration.
void separateRetiredImports(Frontend &F, const Cell &C);

/// What the code that names `Symbol` was compiled against, or null.
const clang::ValueDecl *declarationOfImport(Frontend &F, llvm::StringRef Symbol);

/// Source files and libraries know a function or a variable of C by its name alone. Where `C`,
/// whose code is generated, has replaced one under another symbol, the name goes to that too.
void passOnPlainNames(Frontend &F, const Cell &C);

} // namespace livecxx
