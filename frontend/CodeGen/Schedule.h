// What the executor is to link and do for a cell.

#pragma once

#include "CodeGen/ObjectTable.h"
#include "CodeGen/UnitBuilder.h"

namespace livecxx {

/// One thing for the executor to do. executor/messages.py explains each kind.
struct Step {
  enum { Call, Overwrite } Kind;
  /// The position of the event that it is for.
  unsigned Position;
  Symbol *Subject;
  Symbol *Image = nullptr, *Initialiser = nullptr;
  bool Keep = false;
};

/// Steps that all call the same body of each function. A cell has one phase, unless it calls a
/// function and then defines that again.
struct Phase {
  /// What each of `Units` was built from.
  std::vector<LinkPlan> Plans;
  std::vector<Unit> Units;
  std::vector<Step> Steps;
};

/// An object that a cell replaces, or is the last to name. Steps are counted across phases.
struct Replacement {
  enum Kind {
    Moved,     ///< Its users follow the slot to a new object.
    Retired,   ///< Code that no live definition reaches may still name it.
    Local,     ///< The same for a function's static, whose old body a thread may be running.
    Restarted, ///< It is a static of a definition that the cell repeats, and its users are rebuilt.
    Overwritten, ///< It stays, with a new value.
  };
  Kind What;
  LinkedObject Old;
  /// The cell does not use it from this step on.
  unsigned UnusedFrom = 0;
  /// How many steps are done once its successor is complete.
  unsigned ReplacedAfter = 0;
  /// Whether it is lost if the cell ends before that, even though it was not destroyed.
  bool IsLostMidway = false;
  /// Whether code that the program holds a pointer to used it when the cell began.
  bool WasHeld = false;
  /// That code, as `heldUsersOf` gives it; once the cell is linked, unless the object is restarted.
  llvm::SmallVector<Symbol *> HeldUsers = {};
  llvm::SmallVector<Symbol *, 1> Destructors = {};
  /// If there are any of these, it is not released after all.
  llvm::SmallVector<const clang::VarDecl *> UnlinkedHolders = {};
};

struct Schedule {
  std::vector<Phase> Phases;
  std::vector<Replacement> Replacements;
  /// How many steps are done once no exception could bring back a variable whose users might name
  /// a replaced object.
  unsigned SettledAfter = 0;
};

} // namespace livecxx
