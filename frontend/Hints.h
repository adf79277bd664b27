// Help for a mistake, where Clang gives none.

#pragma once

#include "Clang.h"

namespace livecxx {

struct Report;

/// Adds advice to the error `R`, such as the member that a misspelt name is nearest to.
void addHint(clang::Sema &S, Report &R);

} // namespace livecxx
