// Finds which of the user's entities a definition goes on depending on.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

/// Records what the declaration `D` of `User` uses. A variable that holds its own value does not
/// depend on the values that it was computed from.
void recordUses(Catalog &Definitions, Entity &User, clang::Decl *D);

/// Visits what the body of `Instance` uses, less what its type and template arguments do.
void forEachUseInBody(Catalog &Definitions, clang::FunctionDecl *Instance,
                      llvm::function_ref<void(Entity &)> Visit);

/// Sets `Entity::Pinned` for the variables that a statement's lambdas and local classes use.
void pinUses(Catalog &Definitions, clang::Stmt *Statement);

} // namespace livecxx
