// How a new declaration relates to an earlier one of the same name.

#pragma once

#include "Clang.h"

namespace livecxx {

/// Whether a user reaches both by the same qualified name.
bool inSameScope(const clang::Decl *A, const clang::Decl *B);

/// Whether `New` is meant to replace `Old`, though C++ would keep both.
bool supersedes(const clang::NamedDecl *New, const clang::NamedDecl *Old);

/// Whether code that was compiled for the function or variable `Old` is right for `New`.
bool canStandFor(const clang::NamedDecl *New, const clang::NamedDecl *Old);

/// The definition of `V` as the user would write it as an assignment.
std::string assignmentFor(const clang::VarDecl *V);

/// Whether `New` defines a function that would get the symbol of `Old`, whose result differs.
bool returnsAnotherType(const clang::NamedDecl *New, const clang::NamedDecl *Old);
/// The parameters, of the first declaration of `Old`, to which `New` gives other default arguments.
llvm::SmallVector<const clang::ParmVarDecl *> changedDefaults(const clang::FunctionDecl *Old,
                                                              const clang::FunctionDecl *New);

} // namespace livecxx
