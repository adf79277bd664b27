// Finds the documentation of a declaration, in the user's code or in a library's header.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// The text of the comment that documents `D`; empty if there is none.
std::string commentOn(const clang::Decl *D);

} // namespace livecxx
