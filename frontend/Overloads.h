// Whether overloads that came later would give the same tokens another meaning.

#pragma once

#include "Catalog.h"

namespace livecxx {

class Frontend;

/// Whether some call in `I` would, or in a template might, choose a function that is newer than it.
bool callsWouldChange(Frontend &F, const Item &I);

} // namespace livecxx
