// Makes a CHECK of C record the values that it compares. doctest does that with overloaded
// operators, which C lacks. See <livecxx/testing.h>.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class ResultCapture;

/// Rewrites each CHECK in `D`, which has no errors and for which no code has been generated.
void recordCheckOperands(clang::Sema &S, ResultCapture &Results, clang::Decl *D);

} // namespace livecxx
