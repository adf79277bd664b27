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

/// Mends the name at `At` if it is a simple capture, and says whether it is.
bool mendCapture(Frontend &F, Cell &C, const Tokens &T, unsigned At);

/// Mends each `[=]` in `I`.
void mendDefaultCaptures(Cell &C, const Tokens &T, const Item &I);

/// Whether `I` is a statement or defines variables, so that its lambdas are in no function.
bool isOutsideFunctions(const Item &I);

} // namespace livecxx
