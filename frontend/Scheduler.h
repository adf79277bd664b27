// Turns a parsed cell into units of bitcode, and the steps that run them.

#pragma once

#include "Cell.h"
#include "UnitBuilder.h"

namespace livecxx {

class Emitter;

/// An implicit `init_priority` of this plus its event's position marks each variable of the user's.
/// CodeGen then gives it a constructor function of its own, which can run between statements.
inline constexpr unsigned FirstPriority = 100000;

struct Schedule {
  std::vector<Unit> Units;
  /// As `Step` in executor/messages.py, each with its "kind" and its event's "position".
  llvm::json::Array Steps;
};

/// A variable with no destructor is defined again in place. One with a destructor must be built
/// while the old one lives, so it gets new storage, and functions reach it through a slot.
class Scheduler {
public:
  Scheduler(Emitter &CodeGen, Store &Code) : CodeGen(CodeGen), Code(Code) {}

  /// Generates the code of `C`; nothing if CodeGen reports an error. With `Everything`, the units
  /// hold all that the cell defines, and not only what its steps reach.
  std::optional<Schedule> schedule(const Cell &C, const LinkPolicy &Policy, bool Everything);

  /// Notes that the variable which `E` was to construct has not been.
  void abandon(const Event &E);
  /// Whether the definition `V` has an object.
  bool isBuilt(const clang::VarDecl *V) const {
    Symbol *Object = Objects.lookup(V);
    return Object && Object->Definition;
  }

private:
  struct Step;
  struct Generated;

  void nameSuccessors(const Cell &C, std::vector<clang::GlobalDecl> &Forced);
  std::vector<std::string> freeNames(const clang::DeclaratorDecl *D);
  Generated prepare(const Event &E, llvm::GlobalValue *Global, llvm::Function *Initialiser);
  void addSteps(const Event &E, const Generated &G, unsigned Position, std::vector<Step> &Steps);

  Emitter &CodeGen;
  Store &Code;
  /// The storage of each definition of a variable.
  llvm::DenseMap<const clang::Decl *, Symbol *> Objects;
};

} // namespace livecxx
