// Which top-level objects an expression names, and where in them it leads.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// The definition of the object that `V` names now.
const clang::VarDecl *objectOf(const clang::VarDecl *V);

/// Somewhere in a top-level object.
struct Place {
  const clang::VarDecl *Object = nullptr;
  /// The way there, as in `.nodes/[2]/`. A step that is not known is `?`. The way starts with `*`
  /// if it leaves the object, through a pointer.
  std::string Path = {};

  bool isExact() const { return Path.find_first_of("?*") == Path.npos; }
  bool operator==(const Place &) const = default;
};

/// The top-level objects that the value of `E` may point into, or have taken addresses from.
llvm::SmallVector<const clang::VarDecl *> sourcesOf(const clang::Expr *E);

/// The place that `E` is. It has no object if it is in none at the top level.
Place placeOf(const clang::Expr *E);
/// The place that a function may change, if it is given `Operand`.
Place placeBehind(const clang::Expr *Operand);

} // namespace livecxx
