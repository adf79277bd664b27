// How the overloads of one name, declared in different cells, bear on each other.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

/// Whether the tokens of `I` may mean something else today, because of a function or a
/// specialisation that was declared after it: some call would choose it, or a template of `I`
/// would be instantiated differently.
bool meaningWouldChange(clang::Sema &S, Catalog &Definitions, const Item &I);

/// Whether the function `Old` takes as many arguments as its new overload `New`, and wins calls
/// that `New` could have taken.
bool competesWith(clang::Sema &S, clang::NamedDecl *Old, clang::NamedDecl *New);

} // namespace livecxx
