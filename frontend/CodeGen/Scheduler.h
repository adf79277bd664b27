// Turns a parsed cell into units of bitcode, and the steps that run them.

#pragma once

#include "Basic/Cell.h"
#include "CodeGen/UnitBuilder.h"

namespace livecxx {

class AbiTags;
class Emitter;

/// One thing for the executor to do. executor/messages.py explains each kind.
struct Step {
  enum { Call, Overwrite, Destroy } Kind;
  /// The position of the event that it is for.
  unsigned Position;
  Symbol *Subject;
  Symbol *Image = nullptr, *Initialiser = nullptr;
  bool Keep = false;
};

struct Schedule {
  /// What each of `Units` was built from.
  std::vector<LinkPlan> Plans;
  std::vector<Unit> Units;
  std::vector<Step> Steps;
};

/// A variable with no destructor is defined again in place. One with a destructor must be built
/// while the old one lives, so it gets new storage, and functions reach it through a slot.
class Scheduler {
public:
  Scheduler(Emitter &CodeGen, IRStore &Code, AbiTags &Tags)
      : CodeGen(CodeGen), Code(Code), Tags(Tags) {}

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
  struct Generated;

  void nameSuccessors(const Cell &C, std::vector<clang::GlobalDecl> &Forced);
  std::vector<std::string> freeNames(const clang::DeclaratorDecl *D);
  Generated prepare(const Event &E, llvm::GlobalValue *Global, llvm::Function *Initialiser);
  void addSteps(const Event &E, const Generated &G, unsigned Position, std::vector<Step> &Steps);

  Emitter &CodeGen;
  IRStore &Code;
  AbiTags &Tags;
  /// The storage of each definition of a variable.
  llvm::DenseMap<const clang::Decl *, Symbol *> Objects;
};

} // namespace livecxx
