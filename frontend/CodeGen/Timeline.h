// Puts a cell's steps, and the changes that it makes to earlier code, in their order.
//
// A new body takes over at a position in the cell. If a step before that reaches the function,
// those steps are built with the old body, as a phase of their own. Knowing what each step reaches
// also tells from when on a replaced object is unused.

#pragma once

#include "Basic/Cell.h"
#include "CodeGen/Reachability.h"
#include "CodeGen/Schedule.h"

#include <map>

namespace livecxx {

/// Lives while one cell is scheduled.
class Timeline {
public:
  Timeline(const Cell &C, IRStore &Code, ObjectTable &Objects, const LinkPolicy &Policy)
      : C(C), Code(Code), Objects(Objects), Policy(Policy), Graph(Code) {}

  /// Steps must come in the order of their positions.
  void addStep(const Step &S) { Steps.push_back(S); }
  /// `Function` keeps its present body until `Position`. Call this before the new one is stored.
  void addSuccession(unsigned Position, Symbol &Function);
  /// `O` gets new storage, and is constructed again, at `Position`.
  void addRestart(unsigned Position, Object &O);

  /// Builds the units for the steps, and for `Wanted` too.
  Schedule build(llvm::ArrayRef<Root> Wanted);

private:
  struct Change {
    Symbol *Subject;
    /// Null for a function.
    Object *Restarted;
  };
  /// A replacement that is yet to be described in full.
  struct Candidate {
    Replacement::Kind What;
    Object *Old;
    /// The event that replaces it, if this cell has one.
    std::optional<unsigned> Position;
    llvm::SmallVector<Symbol *> HeldBefore = {};
    /// A restarted object, as it was before it got new storage.
    std::optional<LinkedObject> Described = {};
  };

  void findCandidates();
  void applyChanges(unsigned Position);
  void restart(Object &O);
  void endPhase(llvm::ArrayRef<Root> Wanted, bool MayRun);
  Replacement describe(Candidate &Found);
  unsigned stepsUpTo(unsigned Position) const;

  const Cell &C;
  IRStore &Code;
  ObjectTable &Objects;
  const LinkPolicy &Policy;
  ReferenceGraph Graph;
  std::vector<Step> Steps;
  std::multimap<unsigned, Change> Changes;
  std::vector<Candidate> Candidates;
  Phase Current;
  Schedule Result;
};

} // namespace livecxx
