// Generates the code of a parsed cell into the store, and turns its events into steps.

#pragma once

#include "Basic/Cell.h"
#include "CodeGen/Schedule.h"

namespace livecxx {

class AbiTags;
class Emitter;
class Timeline;

/// A variable with no destructor is defined again in place. One with a destructor gets new storage,
/// since its old object may have to live on, and functions reach it through a slot.
class Scheduler {
public:
  Scheduler(Emitter &CodeGen, IRStore &Code, ObjectTable &Objects, AbiTags &Tags)
      : CodeGen(CodeGen), Code(Code), Objects(Objects), Tags(Tags) {}

  /// Generates the code of `C`; nothing if CodeGen reports an error. With `Everything`, the units
  /// hold all that the cell defines, and not only what its steps reach.
  std::optional<Schedule> schedule(const Cell &C, const LinkPolicy &Policy, bool Everything);

  /// Notes that the variable which `E` was to construct has not been.
  void abandon(const Event &E);
  /// Whether the definition `V` has an object.
  bool isBuilt(const clang::VarDecl *V) const {
    const Object *O = Objects.find(V);
    return O && O->Storage->Definition;
  }

private:
  struct Generated;

  void nameSuccessors(const Cell &C, std::vector<clang::GlobalDecl> &Forced, Timeline &Order);
  std::vector<std::string> freeNames(const clang::DeclaratorDecl *D);
  Generated prepare(const Event &E, llvm::GlobalValue *Global, llvm::Function *Initialiser);
  void addStop(const Event &E, Generated &G, llvm::Module &M);
  void addSteps(const Event &E, const Generated &G, unsigned Position, Timeline &Order);
  void enterStatics(llvm::Module &M);

  Emitter &CodeGen;
  IRStore &Code;
  ObjectTable &Objects;
  AbiTags &Tags;
};

} // namespace livecxx
