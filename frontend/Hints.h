// Help for a mistake, where Clang gives none.

#pragma once

#include "Clang.h"

namespace livecxx {

struct Report;

/// If `R` says that a class has no such member, and one is spelt much like it, suggests that.
void suggestMember(clang::Sema &S, Report &R);

} // namespace livecxx
