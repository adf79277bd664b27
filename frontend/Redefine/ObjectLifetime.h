// When the objects of variables are constructed, and when a replaced one has lost its last name.
//
// A replaced object that no live definition names is *released*. That is as far as the compiler can
// tell: the kernel destroys it once no value points into it (CodeGen/ObjectTable.h).

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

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
  /// Adds events that start again the static variables in `D`, which the cell repeats unchanged.
  void restartStatics(Cell &C, clang::Decl *D);

  /// `E` was retired. Its object and its statics are released once no live definition uses it.
  void retire(Entity &E);
  /// `E` is live again, with the declaration `D`.
  void revive(Entity &E, const clang::Decl *D);
  /// `Old` is a function that is about to lose its body. Its users follow the next definition, so
  /// its statics are released.
  void releaseStatics(clang::Decl *Old);

  /// Fills in `C.Released`, once all of `C` is parsed.
  void release(Cell &C);
  /// Takes back the newest cell's release of `V`, for a later cell to try again.
  void keep(const clang::VarDecl *V);

private:
  bool isUsed(const Entity &E, llvm::SmallPtrSetImpl<const Entity *> &Seen) const;

  clang::Sema &S;
  DiagnosticLog &Log;
  Catalog &Definitions;
  AbiTags &Tags;
  /// Each replaced variable that is not released yet, with the retired entity whose users need it;
  /// null if they have all followed.
  llvm::MapVector<const clang::VarDecl *, Entity *> Unreleased;
  /// The same for those that the newest cell released.
  llvm::DenseMap<const clang::VarDecl *, Entity *> JustReleased;
};

} // namespace livecxx
