// A lambda outside any function captures top-level variables as it would inside `main`.
//
// To Clang they are globals, which cannot be captured. So `[x]` is mended to `[x = ::x]`, `[&x]` to
// `[]`, and `[=]` gets an init-capture for each variable that its body uses.

#pragma once

#include "Catalog.h"
#include "Cell.h"

namespace livecxx {

class Frontend;
class Tokens;

/// Whether the name at `At` stands by itself in a lambda's list of captures.
bool isCapture(const Tokens &T, unsigned At);

/// Mends the captures of top-level variables in `I`: those at `Refused`, which Clang did not
/// accept, and those that a `[=]` should have made.
void mendCaptures(Frontend &F, Cell &C, const Tokens &T, const Item &I,
                  llvm::ArrayRef<unsigned> Refused);

} // namespace livecxx
