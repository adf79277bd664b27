// Which code can reach a symbol: the steps of the cell in hand, or code that the program holds a
// pointer to.

#pragma once

#include "CodeGen/IRStore.h"

namespace livecxx {

/// The linked functions whose addresses are taken, and the constant tables such as vtables, from
/// which code reaches `S`. Whatever has a pointer to one of them may use `S` at any time.
llvm::SmallVector<Symbol *> heldUsersOf(const IRStore &Code, Symbol &S);

/// The references between the symbols that a cell's steps reach. All the objects that one variable
/// has had count as one symbol, since functions reach them through one slot.
class ReferenceGraph {
public:
  explicit ReferenceGraph(const IRStore &Code) : Code(Code) {}

  /// Adds all that `Root` reaches, as it is defined now.
  void add(Symbol &Root);
  /// Whether what was added since `beginPhase` may use `S`, through a pointer too.
  bool mayReach(Symbol &S) const;
  /// Says that definitions are about to change.
  void beginPhase();

  /// All that was ever added and may use `S`. The code that is `Initialiser`, if any, does not
  /// count for constructing `S`, nor for calling libraries.
  llvm::SmallPtrSet<Symbol *, 16> usersOf(Symbol &S, bool IsHeld, Symbol *Initialiser) const;

private:
  void addUsers(llvm::ArrayRef<Symbol *> Direct, llvm::SmallPtrSetImpl<Symbol *> &Users) const;

  const IRStore &Code;
  llvm::DenseMap<Symbol *, llvm::SmallVector<Symbol *, 2>> DirectUsers;
  /// The functions that call through a pointer, and those that call a library, which may call back.
  llvm::SmallVector<Symbol *> IndirectCallers, LibraryCallers;
  llvm::SmallPtrSet<Symbol *, 32> InPhase;
  bool PhaseCallsOut = false;
};

} // namespace livecxx
