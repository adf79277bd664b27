// Keeps `friend` declarations true when the friend is defined again. A befriended function keeps
// its declaration, and only has its body replaced. A new class is made a friend in its turn.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

/// Declares the class that will replace `Old`, ahead of its definition.
clang::CXXRecordDecl *declareAfresh(const clang::CXXRecordDecl *Old);

class Friendships {
public:
  explicit Friendships(const Catalog &Definitions) : Definitions(Definitions) {}

  /// Whether `D` is a function, or a template of one, that a class may have befriended.
  bool isBefriended(const clang::NamedDecl *D) const;
  /// Befriends the class that will replace `Old`. Its members' access is checked as it is parsed.
  void passOn(const clang::CXXRecordDecl *Old);
  /// Befriends the template `New`, if it takes the place of `Old`. Its access is checked in its
  /// instances, so this can wait until it is parsed.
  void passOn(const clang::NamedDecl *Old, clang::ClassTemplateDecl *New);

private:
  const Catalog &Definitions;
  /// For each template, the classes that `passOn` made it a friend of.
  llvm::DenseMap<const clang::Decl *, llvm::SmallVector<clang::CXXRecordDecl *, 1>> HostsOf;
};

} // namespace livecxx
