// A lambda outside any function captures top-level variables as it would inside `main`.
//
// To Clang they are globals, which cannot be captured. So fixups turn `[x]` into `[x = ::x]` and
// `[&x]` into `[]`, and give `[=]` an init-capture for each variable that its body uses.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

namespace livecxx {

class CellTokens;

/// Whether the name at `At` stands by itself in a lambda's list of captures.
bool isCapture(const CellTokens &T, unsigned At);

/// Adds fixups for the captures of top-level variables in `I`: those at `Refused`, which Clang did
/// not accept, and those that a `[=]` should have made.
void fixCaptures(Catalog &Definitions, Cell &C, const CellTokens &T, const Item &I,
                 llvm::ArrayRef<unsigned> Refused);

} // namespace livecxx
