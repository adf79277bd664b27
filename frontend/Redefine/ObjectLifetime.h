// When the object of a top-level variable is constructed, and when a replaced one is destroyed.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"
#include "Redefine/Loans.h"

namespace livecxx {

class AbiTags;
class DiagnosticLog;

class ObjectLifetime {
public:
  ObjectLifetime(clang::Sema &S, DiagnosticLog &Log, Catalog &Definitions, AbiTags &Tags)
      : S(S), Log(Log), Definitions(Definitions), Tags(Tags) {}

  /// If `V` defines a variable, adds the event that constructs it. `Replaces` is as in `Event`.
  void construct(Cell &C, clang::VarDecl *V, const clang::VarDecl *Replaces = nullptr);
  /// The same for the inline static members of `D`, if it is a class.
  void constructMembers(Cell &C, clang::Decl *D);

  /// `E` was retired. If it is a variable, its object lives on until nothing uses it.
  void retire(Entity &E);
  /// `E` is live again.
  void revive(Entity &E) { llvm::erase(Lingering, &E); }
  /// The variable of `E` has moved to a new object, and left that of `Old` behind.
  void release(Cell &C, Entity &E, clang::VarDecl *Old);

  /// Adds events for the replaced objects that nothing uses any more.
  void destroyUnused(Cell &C);
  /// Notes what a statement keeps alive, and adds events for the objects that it lets go.
  void noteStatement(Cell &C, clang::Stmt *Statement);
  /// `Missed` did not happen, since an exception left its cell.
  void retract(const Event &Missed);

  /// The definitions that use `E`, and the objects that may point into it.
  llvm::SmallSetVector<Entity *, 4> usersOf(const Entity &E) const;

private:
  bool isUsed(const Entity &E, llvm::SmallPtrSetImpl<const Entity *> &Seen) const;

  clang::Sema &S;
  DiagnosticLog &Log;
  Catalog &Definitions;
  AbiTags &Tags;
  /// Retired variables whose objects live on.
  std::vector<Entity *> Lingering;
  Loans Lent;
};

} // namespace livecxx
