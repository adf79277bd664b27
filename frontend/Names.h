// The user's names win over those of libraries.
//
// Where both declare a global name, each side's code is parsed with the other's declarations
// hidden. Where a using-directive makes a name ambiguous, the user's is favoured from then on; or,
// if it is a function or in a namespace, that one use is qualified.

#pragma once

#include "Catalog.h"
#include "Cell.h"

namespace livecxx {

class Frontend;
class Tokens;
struct Report;

/// Globals are also checked against a table of `extern "C"` declarations, which ignores hiding.
void forgetCDeclarations(clang::ASTContext &Context, clang::IdentifierInfo *Name);

class Names {
public:
  /// While this lives, unqualified lookup finds the favoured names before it reaches the global
  /// namespace, where `using namespace std` would make them ambiguous.
  class FavouredScope {
  public:
    explicit FavouredScope(Frontend &F);

  private:
    clang::Parser::ParseScope Scope;
  };

  explicit Names(Frontend &F) : F(F) {}

  /// Says whose code is parsed next.
  void favour(bool User);
  bool isContested(clang::DeclarationName Name) const {
    return Contested.contains(Name.getAsIdentifierInfo());
  }
  /// Keeps apart the user's `Name` and the libraries', from now on.
  void contest(Cell &C, clang::IdentifierInfo *Name);

  /// Mends the clash that `R` reports in the item at `Begin`, if it is one.
  void mend(Cell &C, const Tokens &T, unsigned Begin, const Report &R);
  /// Mends the clashes with the user's new `D` that C++ lets pass, to the library's advantage.
  void review(Cell &C, const Tokens &T, unsigned Begin, const clang::NamedDecl *D);

  /// The item in [Begin, End) has an error. Favours each of its names that may be the cause: Clang
  /// reads `count < n` as the start of `std::count<...>`, and says nothing of an ambiguity.
  void suspect(Cell &C, const Tokens &T, unsigned Begin, unsigned End);
  void addFavoured(clang::IdentifierInfo *Name) { Favoured.insert(Name); }

private:
  clang::NamedDecl *favourite(clang::IdentifierInfo *Name) const;
  bool mendFavour(Cell &C, const Tokens &T, unsigned At);
  void hideOtherSide(clang::IdentifierInfo *Name);

  Frontend &F;
  llvm::SetVector<clang::IdentifierInfo *> Favoured;
  bool FavoursUser = true;
  llvm::SetVector<clang::IdentifierInfo *> Contested;
  std::vector<std::pair<clang::Decl *, unsigned>> Hidden;
};

} // namespace livecxx
