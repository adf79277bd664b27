// Telling a library's own instances from those that it has for the user's types.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Whether a template argument of `D`, or of what it is a member of, is built from the user's code.
bool hasUsersArguments(const clang::Decl *D);

} // namespace livecxx
