// Types that generated code needs and cannot spell.

#pragma once

#include "Interpreter/Frontend.h"

namespace livecxx {

/// The type whose capture id is `type`; or, with a `name`, a list of that name's overloads.
///
/// The list is `void(void (*)(parameters)...)`, with `count` parameters for each overload that can
/// take so many arguments. A parameter whose type would be deduced is `__livecxx::py::deduced`, and
/// so is the object, which comes first if `is_member`. With `is_operator`, the functions that
/// lookup would find for the `operands` count too. An empty name means the constructors.
///
/// With `base`, which is a type's id, it is an empty class that derives from that.
clang::QualType generatedType(Frontend &F, const llvm::json::Object &Request);

} // namespace livecxx
