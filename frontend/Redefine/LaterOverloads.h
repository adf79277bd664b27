// Whether overloads that came later would give the same tokens another meaning.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

/// Whether some call in `I` would now choose a function that was declared after `I`. A call that
/// depends on a template's arguments counts if there is any such function of its name.
bool callsWouldChange(clang::Sema &S, Catalog &Definitions, const Item &I);

} // namespace livecxx
