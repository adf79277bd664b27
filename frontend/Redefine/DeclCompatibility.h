// How a new declaration relates to an earlier one of the same name.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Whether `New` is meant to replace `Old`, though C++ would keep both, as it would
/// `f(int)` and `f(int &)`, or a class and a variable.
bool supersedes(const clang::NamedDecl *New, const clang::NamedDecl *Old);

/// Whether code that was compiled for the function or variable `Old` is right for `New`.
bool canStandFor(const clang::NamedDecl *New, const clang::NamedDecl *Old);

/// Whether `New` defines a function that would get the symbol of `Old`, though their return
/// types differ. A symbol does not encode that type.
bool returnsAnotherType(const clang::NamedDecl *New, const clang::NamedDecl *Old);
/// The parameters, of the first declaration of `Old`, to which `New` gives other default arguments.
llvm::SmallVector<const clang::ParmVarDecl *> changedDefaults(const clang::FunctionDecl *Old,
                                                              const clang::FunctionDecl *New);

} // namespace livecxx
