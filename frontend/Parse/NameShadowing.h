// The user's names win over those of libraries.
//
// A global name that both declare, such as `y1`, is *contested*: each side's code is parsed with
// the other side's declarations hidden. A name that a using-directive makes ambiguous, such as
// `count` after `using namespace std`, is *favoured*: from then on it means the user's. If the
// user's is a function or is in a namespace, only the ambiguous use is qualified.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

namespace livecxx {

class CellTokens;
class Redefinitions;
struct LoggedDiagnostic;

class NameShadowing {
public:
  /// While this lives, unqualified lookup finds the favoured names before it reaches the global
  /// namespace, where `using namespace std` would make them ambiguous.
  class FavouredScope {
  public:
    FavouredScope(clang::Parser &P, const NameShadowing &Names);

  private:
    clang::Parser::ParseScope Scope;
  };

  NameShadowing(clang::Sema &S, Catalog &Definitions, Redefinitions &Replacer)
      : S(S), Definitions(Definitions), Replacer(Replacer) {}

  /// Says whose code is parsed next, and hides the other side's contested declarations.
  void switchSide(bool ToUser);
  /// In C a tag clashes only with a tag, and any other name only with what is none.
  void contest(Cell &C, clang::IdentifierInfo *Name, bool IsTag);
  void favour(clang::IdentifierInfo *Name) { Favoured.insert(Name); }

  /// If `Error`, in the item at `Begin`, is a clash between the two sides, adds a fixup for it.
  void fixClash(Cell &C, const CellTokens &T, unsigned Begin, const LoggedDiagnostic &Error);
  /// Makes the user's new `D` win where C++ would silently prefer a library's name, as it would the
  /// function `index` to a `struct index`.
  void fixSilentClash(Cell &C, const CellTokens &T, unsigned Begin, const clang::NamedDecl *D);
  /// The item in [Begin, End) has an error. Favours each of its names that may be the cause: Clang
  /// reads `count < n` as the start of `std::count<...>`, and says nothing of an ambiguity.
  void fixSuspects(Cell &C, const CellTokens &T, unsigned Begin, unsigned End);

private:
  clang::NamedDecl *favourite(clang::IdentifierInfo *Name) const;
  bool addFavourFixup(Cell &C, const CellTokens &T, unsigned At);
  void hideOtherSide(clang::IdentifierInfo *Name);

  clang::Sema &S;
  Catalog &Definitions;
  Redefinitions &Replacer;
  llvm::SetVector<clang::IdentifierInfo *> Favoured;
  /// Each with the identifier namespaces in which it is.
  llvm::MapVector<clang::IdentifierInfo *, unsigned> Contested;
  bool IsUsersSide = true;
  /// The declarations that are hidden for now, each with the identifier namespaces that it had.
  std::vector<std::pair<clang::Decl *, unsigned>> Hidden;
};

} // namespace livecxx
