// Finds the facts behind advice for a mistake, where Clang gives none. The kernel words the advice.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class Catalog;
struct LoggedDiagnostic;

/// Gives `Error` a hint if one applies, such as the member that a misspelt name is nearest to.
void addHint(clang::Sema &S, const Catalog &Definitions, LoggedDiagnostic &Error);

} // namespace livecxx
