// The storage of every variable that the session's code defines: the objects that can be replaced,
// and those that may point into them.

#pragma once

#include "CodeGen/IRStore.h"
#include "CodeGen/PointerLayout.h"

namespace livecxx {

struct Object {
  /// The variable that has it now.
  const clang::VarDecl *Variable;
  Symbol *Storage;
  /// The function that constructs it, unless it is a constant or a function's static.
  Symbol *Initialiser = nullptr;
  /// The temporaries whose lives it extends.
  llvm::SmallVector<Symbol *, 0> Temporaries = {};
  /// Whether the code that named it now reaches another object through its slot.
  bool HasSuccessor = false;
  /// Whether it is the kernel's to destroy.
  bool IsReleased = false;
  /// Whether the kernel has been told that an unlinked variable points at it.
  bool WasHeldBack = false;

  bool isLinked() const { return !Storage->isExternal() && Storage->Linked != Symbol::Tier::None; }
};

/// An object as the executor knows it, at the time that this was made.
struct LinkedObject {
  struct Region {
    std::string LinkName;
    uint64_t Size;
    PointerLayout Borrowing = {}, Owning = {};
  };

  const clang::VarDecl *Variable;
  /// Its own storage, and then its temporaries'.
  llvm::SmallVector<Region, 1> Regions;
};

class ObjectTable {
public:
  explicit ObjectTable(const IRStore &Code) : Code(Code) {}

  /// Says that `V` has `Storage`, which may have been that of the variable that it replaces.
  Object &enter(const clang::VarDecl *V, Symbol &Storage);
  /// The object of the definition `V`, or null if no code was generated for it.
  Object *find(const clang::VarDecl *V) const;
  Object *find(const Symbol &Storage) const { return ByStorage.lookup(&Storage); }

  /// Whether its type lets `O` point into another object.
  bool mayBorrow(const Object &O) { return !borrowing(O.Variable).empty(); }
  LinkedObject describe(const Object &O);
  /// The linked objects that are not released, and that by their types may point into others.
  std::vector<LinkedObject> holders();
  /// The variables that are not linked yet, and whose initial values point at `O`.
  llvm::SmallVector<const clang::VarDecl *> unlinkedHoldersOf(const Object &O) const;

private:
  const PointerLayout &borrowing(const clang::VarDecl *V);

  const IRStore &Code;
  std::deque<Object> Objects;
  llvm::DenseMap<const clang::VarDecl *, Object *> ByVariable;
  llvm::DenseMap<const Symbol *, Object *> ByStorage;
  llvm::DenseMap<clang::QualType, PointerLayout> Borrowing;
};

} // namespace livecxx
