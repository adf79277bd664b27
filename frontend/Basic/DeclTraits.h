// Questions about a declaration that every phase asks, and that need no state of the session's.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// What the name of each top-level statement's function starts with.
inline constexpr llvm::StringLiteral StatementPrefix = "__livecxx_statement_";

/// Whether `D` is a function that the kernel generated, and will call by its address.
bool isHelper(const clang::Decl *D);

/// Whether it is in a cell or in a header of the user's own, and not in a library's header.
bool isInUserCode(const clang::SourceManager &SM, clang::SourceLocation Loc);
bool isInUserCode(const clang::Decl *D);
/// Whether `D` is written in a cell itself, and not in any header.
bool isInCell(const clang::Decl *D);

/// Whether lookup no longer finds `D`, as after it was replaced. This is never so of a
/// specialisation, which is not found by name: ask its entity whether it is live.
inline bool isHidden(const clang::Decl *D) {
  return !D->getIdentifierNamespace() && clang::Decl::getIdentifierNamespaceForKind(D->getKind());
}

/// Whether this very declaration is a definition. One that has no such notion, as an alias, is.
bool isDefinition(const clang::Decl *D);
/// Whether `D` is a specialisation of a template: explicit, partial or instantiated.
bool isSpecialisation(const clang::Decl *D);
/// Whether the compiler may write the value of `V` into the code that uses it.
bool isConstant(const clang::VarDecl *V);
/// Whether code that uses `D` depends on its symbol and type alone, so that it can be made to use a
/// later definition. That excludes templates, constants, and functions with deduced types.
bool isFollowable(const clang::NamedDecl *D);

/// Whether a user reaches both by the same qualifier.
bool inSameScope(const clang::Decl *A, const clang::Decl *B);
/// The class or class template, at namespace scope, that `Member` is in.
clang::NamedDecl *outermostClassOf(clang::Decl *Member);

/// Visits the named declarations in `D`: itself, its enumerators or bindings, or what the braces of
/// a namespace or an `extern "C"` hold.
void forEachDeclared(clang::Decl *D, llvm::function_ref<void(clang::NamedDecl *)> Visit);
/// If `D` is a class, visits the functions and function templates written in it, at any depth.
void forEachFunctionIn(clang::Decl *D, llvm::function_ref<void(clang::NamedDecl *)> Visit);

} // namespace livecxx
