// What can change the meaning of a library's header: the macros, names, using-directives and
// pragmas that come before it. A precompiled header may stand in for the text only where all of
// those that it depends on are as they were when it was compiled.

#pragma once

#include "Basic/Clang.h"

#include <set>

namespace livecxx {

/// What follows `#define` in the definition of `Macro`. Empty if that is null.
std::string spellMacro(const clang::Preprocessor &PP, const clang::IdentifierInfo &Name,
                       const clang::MacroInfo *Macro);

/// Whether a pragma is in force that would change layouts, arithmetic or attributes.
bool hasPragmaInForce(const clang::Sema &S);

/// What some declarations show to the headers that follow them.
struct VisibleNames {
  /// Stands for any specialisation or definition of what a precompiled header declares. Other
  /// headers can use those without naming them.
  static constexpr llvm::StringLiteral Extension = "(extension)";

  /// Names in the global namespace, and with "std::" those in `std`. Any other namespace is one
  /// name, whatever it holds.
  std::set<std::string> Names;
  /// The namespaces of libraries that global using-directives nominate.
  std::set<std::string> Directives;
};

/// Of the declarations that were parsed, and not loaded from a precompiled header.
VisibleNames parsedNames(const clang::ASTContext &Context);

/// The namespaces of libraries that the user's own global using-directives nominate.
std::set<std::string> usersDirectives(const clang::ASTContext &Context);

/// The names, written as in `VisibleNames`, whose meaning to the parsed code would change with an
/// earlier declaration.
std::set<std::string> namesLookedUp(clang::Sema &S);

} // namespace livecxx
