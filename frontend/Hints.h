// Help for a mistake, where Clang gives none.

#pragma once

namespace livecxx {

class Frontend;
struct Report;

/// Adds advice to the error `R`, such as the member that a misspelt name is nearest to.
void addHint(Frontend &F, Report &R);

} // namespace livecxx
