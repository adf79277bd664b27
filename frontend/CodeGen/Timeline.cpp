#include "CodeGen/Timeline.h"

#include "Basic/Catalog.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/Tiering.h"

using namespace clang;

namespace livecxx {
namespace {

/// The code that `S` runs, and the initial value that it copies.
SmallVector<Symbol *, 2> codeOf(const Step &S) {
  SmallVector<Symbol *, 2> Parts{S.Kind == Step::Call ? S.Subject : S.Initialiser, S.Image};
  llvm::erase(Parts, nullptr);
  return Parts;
}

} // namespace

void Timeline::addSuccession(unsigned Position, Symbol &Function) {
  Code.postpone(Function);
  Changes.emplace(Position, Change{&Function, nullptr});
}

void Timeline::addRestart(unsigned Position, Object &O) {
  Changes.emplace(Position, Change{O.Storage, &O});
  Candidates.push_back({Replacement::Restarted, &O, Position});
  if (O.Initialiser)
    addStep({Step::Call, Position, O.Initialiser});
}

Schedule Timeline::build(ArrayRef<Root> Wanted) {
  findCandidates();
  // Only a cell that replaces something needs to know what its steps reach.
  const bool Traces = !Changes.empty() || !Candidates.empty();
  // Python calls a thunk as soon as it is linked.
  bool MayRun = !Steps.empty() || llvm::any_of(Wanted, [](const Root &R) {
    return R.Target->Name.starts_with("__livecxx_thunk");
  });
  for (Candidate &Each : Candidates) {
    Each.HeldBefore = heldUsersOf(Code, *Each.Old->Storage);
    // An old object is destroyed by the code that it was made with.
    for (Symbol *Destructor : Each.Old->Storage->Destructors)
      Graph.add(*Destructor);
    MayRun |= !Each.Old->Storage->Destructors.empty();
  }
  for (const Step &S : Steps) {
    applyChanges(S.Position);
    Current.Steps.push_back(S);
    if (Traces)
      for (Symbol *Part : codeOf(S))
        Graph.add(*Part);
  }
  applyChanges(C.Events.size());
  endPhase(Wanted, MayRun);

  for (Candidate &Each : Candidates)
    if (Each.Described || Each.Old->isLinked())
      Result.Replacements.push_back(describe(Each));
  for (auto [Position, E] : llvm::enumerate(C.Events))
    if (!E.Displaced.empty())
      Result.SettledAfter = stepsUpTo(Position);
  return std::move(Result);
}

void Timeline::findCandidates() {
  llvm::DenseMap<const Decl *, unsigned> ReplacedAt;
  for (auto [Position, E] : llvm::enumerate(C.Events)) {
    for (const Entity *Displaced : E.Displaced) {
      auto *Binding = dyn_cast<BindingDecl>(Displaced->Decl);
      ReplacedAt[Binding ? Binding->getDecomposedDecl() : Displaced->Decl] = Position;
    }
    Object *Old = E.Replaces ? Objects.find(E.Replaces) : nullptr;
    if (Old)
      ReplacedAt[E.Replaces] = Position;
    if (Old && Old->Variable == E.Subject && Objects.mayBorrow(*Old))
      Candidates.push_back({Replacement::Overwritten, Old, Position});
  }
  for (const VarDecl *V : C.Released) {
    Object *Old = Objects.find(V);
    if (!Old || std::exchange(Old->IsReleased, true) || V->getTLSKind())
      continue;
    Old->Variable = V;
    const auto What = Old->HasSuccessor    ? Replacement::Moved
                      : V->isStaticLocal() ? Replacement::Local
                                           : Replacement::Retired;
    Candidates.push_back(
        {What, Old, ReplacedAt.contains(V) ? std::optional(ReplacedAt[V]) : std::nullopt});
  }
}

/// Makes the changes that are due before the event at `Position`.
void Timeline::applyChanges(unsigned Position) {
  auto Due =
      llvm::make_second_range(llvm::make_range(Changes.begin(), Changes.upper_bound(Position)));
  if (llvm::any_of(Due, [&](const Change &Each) { return Graph.mayReach(*Each.Subject); }))
    endPhase({}, /*MayRun=*/true);
  for (const Change &Each : Due) {
    if (Each.Restarted)
      restart(*Each.Restarted);
    else
      Code.advance(*Each.Subject);
  }
  Changes.erase(Changes.begin(), Changes.upper_bound(Position));
}

void Timeline::restart(Object &O) {
  auto Old = llvm::find_if(Candidates, [&](const Candidate &Each) { return Each.Old == &O; });
  if (O.Variable->getTLSKind())
    Candidates.erase(Old);
  else
    Old->Described = Objects.describe(O);
  Symbol *Guard = Code.find(specialName("GV", O.Storage->Name));
  for (Symbol *Part : {O.Storage, O.Storage->Slot, O.Initialiser, Guard})
    if (Part)
      Code.outdate(*Part);
  for (Symbol *Temporary : O.Temporaries)
    Code.outdate(*Temporary);
}

void Timeline::endPhase(ArrayRef<Root> Wanted, bool MayRun) {
  std::vector<Root> Roots;
  for (const Step &S : Current.Steps)
    for (Symbol *Needed : {S.Subject, S.Image, S.Initialiser})
      if (Needed)
        Roots.push_back({Needed, /*TakesAddress=*/false, /*RunsOnce=*/true});
  // Nothing calls through a pointer until something runs.
  if (MayRun)
    for (Symbol *Outdated : Code.takeOutdatedEntries())
      Roots.push_back({Outdated, /*TakesAddress=*/true, /*RunsOnce=*/false});
  llvm::append_range(Roots, Wanted);

  auto Build = [&](const LinkPlan &Plan) {
    if (Plan.Roles.empty() && !Code.hasAssembly())
      return;
    Current.Units.push_back(buildUnit(Code, Policy, Plan));
    Current.Plans.push_back(Plan);
  };
  LinkPlan Whole = Policy.Level || Policy.TieredLevel ? planHot(Code, Policy, Roots) : LinkPlan{};
  const auto Tiered = partitionLibraryCode(Code, Policy, Whole);
  for (const TieredPartition &Partition : Tiered) {
    LinkPlan Plan = planHot(Code, Policy, Partition.Roots);
    Plan.IsTiered = true;
    Plan.HasBaseline = Partition.HasBaseline;
    if (!Plan.Roles.empty())
      Build(Plan);
  }
  if (Policy.Level > 0) {
    if (!Tiered.empty())
      Whole = planHot(Code, Policy, Roots);
    for (const std::vector<Root> &Partition : partition(Code, Policy, Whole))
      Build(planHot(Code, Policy, Partition));
    Build(planHot(Code, Policy, Roots));
  }
  Build(planCold(Code, Roots));
  if (Code.HasTieredCode && !Current.Units.empty())
    Current.Units.back().IsTimed = C.IsTimed || readsClock(Code, Roots);
  Result.Phases.push_back(std::exchange(Current, {}));
  Graph.beginPhase();
}

Replacement Timeline::describe(Candidate &Found) {
  Object &Old = *Found.Old;
  Replacement R{Found.What, Found.Described ? *Found.Described : Objects.describe(Old)};
  R.Old.Regions.front().Owning =
      owningPointers(Old.Variable->getASTContext(), Old.Variable->getType());
  R.ReplacedAfter = Found.Position ? stepsUpTo(*Found.Position) : 0;
  R.IsLostMidway = Found.Described && Old.Initialiser;
  R.WasHeld = !Found.HeldBefore.empty();
  R.Destructors = Old.Storage->Destructors;

  const bool Follows =
      Found.What == Replacement::Moved || Found.What == Replacement::Overwritten || Found.Described;
  const Event *Successor = Found.Position ? &C.Events[*Found.Position] : nullptr;
  const Object *New = Successor ? Objects.find(cast<VarDecl>(Successor->Subject)) : nullptr;
  const auto Users = Graph.usersOf(*Old.Storage, R.WasHeld, New ? New->Initialiser : nullptr);
  for (auto [Index, S] :
       llvm::enumerate(ArrayRef(Steps).take_front(Follows ? R.ReplacedAfter : Steps.size())))
    if (llvm::any_of(codeOf(S), [&](Symbol *Part) { return Users.contains(Part); }) &&
        !(Follows && S.Position == Found.Position && S.Kind == Step::Overwrite &&
          !Users.contains(S.Initialiser)))
      R.UnusedFrom = Index + 1;

  if (Found.What == Replacement::Overwritten)
    return R;
  R.HeldUsers = Found.Described ? Found.HeldBefore : heldUsersOf(Code, *Old.Storage);
  if (!Found.Described)
    R.UnlinkedHolders = Objects.unlinkedHoldersOf(Old);
  return R;
}

/// How many steps belong to the events up to the one at `Position`, and to that.
unsigned Timeline::stepsUpTo(unsigned Position) const {
  return llvm::partition_point(Steps, [&](const Step &S) { return S.Position <= Position; }) -
         Steps.begin();
}

} // namespace livecxx
