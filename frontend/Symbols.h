// What the AST knows of the symbols that a link is missing.

#pragma once

#include "Clang.h"

namespace livecxx {

class Frontend;

/// `{symbols: [string]}` gives an object with a member for each symbol that has a declaration:
///
///     name, file, line   the declaration; for a class's vtable or type_info, its key function
///     used_by            the symbol of a definition of the user's that refers to it, or null
///     siblings           other symbols that its header declares, by which to tell libraries apart
///     defined_alike      the symbols of the session's own definitions with its name or its class's
llvm::json::Value describeDeclarations(Frontend &F, const llvm::json::Object &Request);

} // namespace livecxx
