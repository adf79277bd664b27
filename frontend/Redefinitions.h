// Defining a name again.
//
// Before an item that conflicts with an earlier cell is parsed, the earlier declaration is
// withdrawn. If something else declares it too, such as its class, only its definition is taken
// away. Otherwise it is hidden from lookup. After the item, each new declaration either succeeds a
// withdrawn one, so that earlier code follows it, or leaves that one retired and its users stale.

#pragma once

#include "Catalog.h"
#include "Cell.h"
#include "Friendships.h"
#include "Loans.h"

namespace livecxx {

class Frontend;
struct Report;

/// Whether `Note` points at the declaration that its error `R` conflicts with.
bool pointsAtPrevious(const Report &R, const clang::StoredDiagnostic &Note);

bool isDefinition(const clang::Decl *D);

/// Whether earlier code could follow a new definition of `D`.
bool isFollowable(const clang::NamedDecl *D);

class Redefinitions {
public:
  explicit Redefinitions(Frontend &F);

  /// Clears the way for a new definition of `D`, which is from an earlier cell.
  void withdraw(Cell &C, clang::NamedDecl *D, bool Qualified = false);
  /// Whether `D` has lost its definition, and waits for another.
  bool isUndefined(const clang::Decl *D) const { return Undefined.contains(D->getCanonicalDecl()); }
  /// The body that `D` had in its class, if a definition outside it has replaced that.
  const clang::Stmt *overriddenBody(const clang::Decl *D) const { return Overridden.lookup(D); }
  /// Enters what `I` declares in the catalog, and adds the events that it makes to `C`.
  void adopt(Cell &C, const Item &I, llvm::ArrayRef<Entity *> Macros);
  /// Notes what a statement keeps alive, and adds events for the objects that it lets go.
  void adoptStatement(Cell &C, clang::Stmt *Statement);

  /// The variables from `Position` on were not constructed, since an exception left the cell.
  /// Takes their names away, and gives them back to what had them before.
  void retract(const Cell &C, unsigned Position);

  /// For each thing that `C` retired and that is still used, {name, users: [{name, cell}]}.
  llvm::json::Array describeStale(const Cell &C) const;

private:
  void retire(Cell &C, Entity &E);
  void retireParts(Cell &C, Entity &Class);
  void hide(clang::NamedDecl *D);
  void restore(Entity &E, clang::NamedDecl *D);
  Entity &enter(Cell &C, clang::NamedDecl *D);
  Entity &enterLate(clang::NamedDecl *Function);
  Entity &redefine(Cell &C, clang::NamedDecl *Old, clang::NamedDecl *New);
  void succeed(Cell &C, Entity &E, clang::NamedDecl *New);
  void construct(Cell &C, clang::VarDecl *V, const clang::VarDecl *Replaces);
  void constructMembers(Cell &C, clang::Decl *D);
  void releaseObject(Cell &C, Entity &E, clang::VarDecl *Old);
  void destroyUnused(Cell &C);
  llvm::SmallSetVector<Entity *, 4> usersOf(const Entity &E) const;
  bool isUsed(const Entity &E, llvm::SmallPtrSetImpl<const Entity *> &Seen) const;

  Frontend &F;
  Catalog &Definitions;
  Friendships Friends;
  /// The former definition of each declaration that waits for a new one.
  llvm::DenseMap<const clang::Decl *, clang::NamedDecl *> Undefined;
  /// The bodies that were written in a class, and that a definition outside it has replaced.
  llvm::DenseMap<const clang::Decl *, clang::Stmt *> Overridden;
  /// Whether each undefined variable could be followed; its initialiser is gone by now.
  llvm::DenseSet<const clang::Decl *> WasFollowable;
  /// The kinds of lookup that found each hidden declaration.
  llvm::DenseMap<const clang::Decl *, unsigned> LookupKinds;
  /// The names whose symbols are taken.
  llvm::DenseSet<clang::DeclarationName> Spent;
  /// Retired variables whose objects live on.
  std::vector<Entity *> Lingering;
  Loans Lent;
  bool MayBeUnused = false;
};

} // namespace livecxx
