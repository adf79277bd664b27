#include "CodeGen/Scheduler.h"

#include "Basic/AbiTags.h"
#include "Basic/DeclTraits.h"
#include "CodeGen/Emitter.h"
#include "CodeGen/Lowering.h"

using namespace clang;

namespace livecxx {

/// What the cell's module holds for one event.
struct Scheduler::Generated {
  llvm::GlobalValue *Subject = nullptr;
  llvm::Function *Initialiser = nullptr;
  /// A pointer to the variable: its slot, or the new value of the slot that it takes over.
  llvm::GlobalVariable *Pointer = nullptr;
};

namespace {

/// Whether the initialiser computes the whole value, perhaps from the variable's old one.
bool assignsWhole(const VarDecl *V) {
  return V->hasInit() && (V->getType()->isScalarType() ||
                          isa<CallExpr>(V->getInit()->IgnoreImplicit()->IgnoreParens()));
}

} // namespace

std::optional<Schedule> Scheduler::schedule(const Cell &C, const LinkPolicy &Policy,
                                            bool Everything) {
  LIVECXX_ASSERT(!C.NeedsRetry, "the cell has fixups that were not applied");
  AbiTags::ManglingScope Mangling(Tags);
  std::vector<GlobalDecl> Forced;
  nameSuccessors(C, Forced);

  std::vector<std::string> Wanted, EventSymbols;
  for (const FunctionDecl *F : C.Functions) {
    std::vector<std::string> Names = freeNames(F);
    if (Everything || isHelper(F)) {
      llvm::append_range(Forced, variantsOf(F));
      llvm::append_range(Wanted, Names);
    }
  }
  for (const FunctionDecl *F : C.Members)
    for (GlobalDecl Variant : variantsOf(F)) {
      Forced.push_back(Variant);
      Wanted.push_back(CodeGen.symbolOf(Variant));
    }
  for (const Event &E : C.Events) {
    EventSymbols.push_back(E.What == Event::Destroy ? "" : freeNames(E.Subject).front());
    if (E.What == Event::Construct)
      llvm::append_range(Forced, variantsOf(E.Subject));
  }

  std::unique_ptr<llvm::Module> M = CodeGen.emit(Forced);
  if (!M)
    return {};
  lowerIndirectFunctions(*M);
  untagTypeNames(*M, CodeGen.ownTypeNames());
  std::vector<llvm::Function *> Unordered, Initialisers(C.Events.size());
  for (auto [Priority, Function] : takeConstructors(*M))
    (Priority >= FirstPriority ? Initialisers[Priority - FirstPriority]
                               : Unordered.emplace_back()) = Function;
  std::vector<Generated> PerEvent;
  for (auto [E, Name, Initialiser] : llvm::zip(C.Events, EventSymbols, Initialisers))
    PerEvent.push_back(prepare(E, M->getNamedValue(Name), Initialiser));
  Code.absorb(std::move(M));

  std::vector<Step> Steps;
  for (llvm::Function *F : Unordered)
    Steps.push_back({Step::Call, 0, &Code.symbolOf(*F)});
  for (auto [Position, E, G] : llvm::enumerate(C.Events, PerEvent))
    addSteps(E, G, Position, Steps);

  std::vector<Root> Roots;
  for (const Step &S : Steps)
    for (Symbol *Needed : {S.Subject, S.Image, S.Initialiser})
      if (Needed)
        Roots.push_back({Needed, /*TakesAddress=*/false, /*RunsOnce=*/true});
  // Nothing calls through a pointer until something runs.
  if (!Steps.empty())
    for (Symbol *Outdated : Code.takeOutdatedEntries())
      Roots.push_back({Outdated, /*TakesAddress=*/true, /*RunsOnce=*/false});
  if (Everything)
    for (const Symbol &S : Code.symbols())
      if (!S.isExternal() && S.Definition->getParent() == &Code.newest() &&
          S.Definition->hasExternalLinkage())
        Wanted.push_back(S.Name);
  for (const std::string &Name : Wanted)
    if (Symbol *S = Code.find(Name))
      Roots.push_back({S, /*TakesAddress=*/!Everything, /*RunsOnce=*/false});

  Schedule Result;
  auto Build = [&](const LinkPlan &Plan) {
    if (Plan.Roles.empty() && !Code.hasAssembly())
      return;
    Result.Units.push_back(buildUnit(Code, Policy, Plan));
    Result.Plans.push_back(Plan);
  };
  if (Policy.Level > 0) {
    for (const std::vector<Root> &Partition : partition(Code, Policy, planHot(Code, Policy, Roots)))
      Build(planHot(Code, Policy, Partition));
    Build(planHot(Code, Policy, Roots));
  }
  Build(planCold(Code, Roots));
  Result.Steps = std::move(Steps);
  return Result;
}

void Scheduler::nameSuccessors(const Cell &C, std::vector<GlobalDecl> &Forced) {
  if (C.Successions.empty())
    return;
  std::vector<std::string> OldNames;
  for (const Succession &S : C.Successions)
    for (GlobalDecl Variant : variantsOf(S.Old))
      OldNames.push_back(CodeGen.symbolOf(Variant));
  CodeGen.forgetNames();

  auto Old = OldNames.begin();
  for (const Succession &S : C.Successions) {
    Tags.renew(S.New);
    auto *Variable = dyn_cast<VarDecl>(S.New);
    for (GlobalDecl Variant : variantsOf(S.New)) {
      std::string New = CodeGen.symbolOf(Variant);
      if (S.Old == Variable) {
        Code.rename(*Old, New);
      } else if (Code.find(*Old)) {
        Code.supersede(*Old, New);
        Forced.push_back(Variant);
        if (Variable)
          Code.supersede(threadWrapperName(*Old), threadWrapperName(New));
      }
      ++Old;
    }
  }
}

/// Gives the symbols of `D`. A tag does not show in all of them, in an `extern "C"` one for
/// instance, so whatever still has one of these names loses it.
std::vector<std::string> Scheduler::freeNames(const DeclaratorDecl *D) {
  std::vector<std::string> Names;
  for (GlobalDecl Variant : variantsOf(D)) {
    Symbol *Holder = Code.find(Names.emplace_back(CodeGen.symbolOf(Variant)));
    if (Holder && !Holder->isExternal() && !Holder->Superseded)
      Code.rename(Names.back());
  }
  return Names;
}

Scheduler::Generated Scheduler::prepare(const Event &E, llvm::GlobalValue *Global,
                                        llvm::Function *Initialiser) {
  Generated G{Global, Initialiser};
  auto *V = dyn_cast_or_null<llvm::GlobalVariable>(Global);
  if (!V)
    return G;
  if (Initialiser)
    registerCleanupsWith(*Initialiser, *V);
  if (V->isThreadLocal())
    defineThreadWrapper(*V);
  else if (E.Subject->getType().isDestructedType())
    G.Pointer = new llvm::GlobalVariable(*V->getParent(), V->getType(), false,
                                         llvm::GlobalValue::InternalLinkage, V, "__slot");
  return G;
}

void Scheduler::addSteps(const Event &E, const Generated &G, unsigned Position,
                         std::vector<Step> &Steps) {
  if (E.What == Event::Destroy) {
    Symbol *Object = Objects.lookup(E.Subject);
    if (Object && Object->Definition && (Object->Slot || Object->Linked != Symbol::Tier::None))
      Steps.push_back({Step::Destroy, Position, Object});
    return;
  }
  if (!G.Subject)
    return;
  Symbol *Subject = &Code.symbolOf(*G.Subject);
  Symbol *Runs = E.What == Event::Run ? Subject
                 : G.Initialiser      ? &Code.symbolOf(*G.Initialiser)
                                      : nullptr;
  if (Runs)
    Runs->IsStep = true;
  Symbol *Old = Objects.lookup(E.Replaces);
  if (Old && !Old->Definition) // It was never built, and its users have been waiting for this one.
    std::exchange(Old, nullptr)->Forward = Subject;
  if (E.What == Event::Construct)
    Objects[E.Subject] = Old && !G.Pointer ? Old : Subject;

  if (Old && !G.Pointer) {
    Symbol &Image = Code.merge(*Subject, *Old);
    bool Zero = cast<llvm::GlobalVariable>(Image.Definition)->getInitializer()->isNullValue();
    Steps.push_back({Step::Overwrite, Position, Old, Zero ? nullptr : &Image, Runs,
                     Runs && assignsWhole(cast<VarDecl>(E.Subject))});
    return;
  }
  if (Runs)
    Steps.push_back({Step::Call, Position, Runs});
  if (G.Pointer)
    Subject->Slot = Old ? Old->Slot : &Code.symbolOf(*G.Pointer);
  if (Old)
    Steps.push_back({Step::Overwrite, Position, Old->Slot, &Code.symbolOf(*G.Pointer)});
}

void Scheduler::abandon(const Event &E) {
  // In the place of a variable of the same type, the old one goes on serving.
  Symbol *Object = Objects.lookup(E.Subject), *Old = Objects.lookup(E.Replaces);
  if (Object && !(Old && Old->Definition))
    Code.undefine(*Object);
}

} // namespace livecxx
