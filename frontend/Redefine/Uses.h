// Finds which of the user's entities a definition goes on depending on.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

/// Records what the declaration `D` of `User` uses. A variable does not depend on the variables
/// that it was computed from, unless it is a constant. Whether it points into one is found at run
/// time.
void recordUses(Catalog &Definitions, Entity &User, clang::Decl *D);

/// Visits what the body of `Instance` uses, less what its type and template arguments do.
void forEachUseInBody(Catalog &Definitions, clang::FunctionDecl *Instance,
                      llvm::function_ref<void(Entity &)> Visit);

/// The static variables that are defined inside `D`, in its functions and in its instances too.
llvm::SmallVector<clang::VarDecl *> staticsIn(clang::Decl *D);

} // namespace livecxx
