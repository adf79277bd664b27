// Keeps `friend` declarations true when the friend is defined again. A befriended function keeps
// its declaration, and only has its body replaced. A new class is made a friend in its turn.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

class Friendships {
public:
  Friendships(clang::Sema &S, const Catalog &Definitions) : S(S), Definitions(Definitions) {}

  /// Whether `D` is a function, or a template of one, that a class may have befriended.
  bool isBefriended(const clang::NamedDecl *D) const;
  /// Befriends the class that will replace `Old`. Its members' access is checked as it is parsed.
  void passOn(const clang::CXXRecordDecl *Old);
  /// Befriends the template `New`, or those of its specialisations whose old ones were friends, if
  /// it takes the place of `Old`. Access is checked in its instances, so this can wait until it is
  /// parsed.
  void passOn(const clang::NamedDecl *Old, clang::ClassTemplateDecl *New);
  /// Befriends `New`, a fresh declaration of the function `Old`.
  void passOnFunction(const clang::NamedDecl *Old, clang::NamedDecl *New);

private:
  /// Visits each `friend` in the live classes, their member classes, and their instances.
  void
  forEachFriend(llvm::function_ref<void(clang::CXXRecordDecl *, clang::FriendDecl *)> Visit) const;
  void befriend(clang::CXXRecordDecl *Host, clang::QualType Friend);

  clang::Sema &S;
  const Catalog &Definitions;
  /// For each template, the classes that `passOn` made it a friend of.
  llvm::DenseMap<const clang::Decl *, llvm::SmallVector<clang::CXXRecordDecl *, 1>> HostsOf;
};

} // namespace livecxx
