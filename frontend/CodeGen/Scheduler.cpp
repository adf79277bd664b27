#include "CodeGen/Scheduler.h"

#include "Basic/AbiTags.h"
#include "Basic/DeclTraits.h"
#include "CodeGen/CodeOptions.h"
#include "CodeGen/Emitter.h"
#include "CodeGen/LibraryInterop.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/Timeline.h"

using namespace clang;

namespace livecxx {

/// What the cell's module holds for one event.
struct Scheduler::Generated {
  llvm::GlobalValue *Subject = nullptr;
  llvm::Function *Initialiser = nullptr;
  /// A pointer to the variable: its slot, or the new value of the slot that it takes over.
  llvm::GlobalVariable *Pointer = nullptr;
  /// Where the debugger stops for a variable that has no initialiser to run.
  llvm::Function *Stop = nullptr;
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
  Timeline Order(C, Code, Objects, Policy);
  nameSuccessors(C, Forced, Order);

  for (const std::string &Name : C.Exports)
    prepareExport(Code, Name);
  std::vector<std::string> Wanted = C.Exports, EventSymbols;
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
    EventSymbols.push_back(E.What == Event::Restart ? "" : freeNames(E.Subject).front());
    if (E.What == Event::Construct)
      llvm::append_range(Forced, variantsOf(E.Subject));
  }

  if (C.IsHelper)
    CodeGen.statements().skipCell(C.Name);
  std::unique_ptr<llvm::Module> M = CodeGen.emit(Forced);
  if (!M)
    return {};
  Code.Frames.takeMarks(*M);
  lowerIndirectFunctions(*M);
  relaxVectorAlignment(*M);
  if (C.CodeOptions)
    for (llvm::Function &F : *M)
      setCodeOptions(F, *C.CodeOptions);
  untagTypeNames(*M, CodeGen.ownTypeNames());
  std::vector<Constructor> Unordered;
  std::vector<llvm::Function *> Initialisers(C.Events.size());
  for (const Constructor &Each : takeConstructors(*M)) {
    if (Each.Priority >= FirstPriority)
      Initialisers[Each.Priority - FirstPriority] = Each.Function;
    else
      Unordered.push_back(Each);
  }
  std::vector<Generated> PerEvent;
  for (auto [E, Name, Initialiser] : llvm::zip(C.Events, EventSymbols, Initialisers)) {
    PerEvent.push_back(prepare(E, M->getNamedValue(Name), Initialiser));
    if (Policy.Checks.Stack == CheckPolicy::Frames::WithStops && !C.IsHelper)
      addStop(E, PerEvent.back(), *M);
  }
  registerCleanupsWithObjects(*M);
  Code.absorb(std::move(M));

  for (const Constructor &Each : Unordered)
    Order.addStep({Step::Call, 0, &Code.symbolOf(*Each.Function)});
  for (auto [Position, E, G] : llvm::enumerate(C.Events, PerEvent))
    addSteps(E, G, Position, Order);
  enterStatics(Code.newest());
  for (const Constructor &Each : Unordered)
    if (Object *O = Each.Variable ? Objects.find(Code.symbolOf(*Each.Variable)) : nullptr)
      O->Initialiser = &Code.symbolOf(*Each.Function);

  if (Everything)
    for (const Symbol &S : Code.symbols())
      if (!S.isExternal() && S.Definition->getParent() == &Code.newest() &&
          S.Definition->hasExternalLinkage())
        Wanted.push_back(S.Name);
  std::vector<Root> Roots;
  for (const std::string &Name : Wanted)
    if (Symbol *S = Code.find(Name))
      // Python drops each thunk that a cell outdates, so none needs an entry.
      Roots.push_back({S, /*TakesAddress=*/!Everything && !Name.starts_with("__livecxx_thunk"),
                       /*RunsOnce=*/false});
  return Order.build(Roots);
}

/// Enters the variables that no event constructs: those in functions, templates and libraries.
void Scheduler::enterStatics(llvm::Module &M) {
  for (llvm::GlobalVariable &Global : M.globals()) {
    Symbol &Storage = Code.symbolOf(Global);
    if (Storage.Definition != &Global || Storage.isExternal() || Objects.find(Storage))
      continue;
    if (auto *V = dyn_cast_or_null<VarDecl>(CodeGen.declarationOf(Global.getName())))
      Objects.enter(V->getDefinition() ? V->getDefinition() : V, Storage);
  }
}

void Scheduler::nameSuccessors(const Cell &C, std::vector<GlobalDecl> &Forced, Timeline &Order) {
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
      } else if (Symbol *Replaced = Code.find(*Old)) {
        Code.redirectUsers(*Old, New);
        if (Replaced->isFunction() && !Replaced->isExternal())
          Order.addSuccession(S.From, *Replaced);
        Forced.push_back(Variant);
        if (Variable)
          Code.redirectUsers(specialName("TW", *Old), specialName("TW", New));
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
    if (Holder && !Holder->isExternal() && !Holder->AwaitsSuccessor)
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

/// To the debugger, the definition of a variable is a statement like any other.
void Scheduler::addStop(const Event &E, Generated &G, llvm::Module &M) {
  if (E.What != Event::Construct || !G.Subject || !isInCell(E.Subject) || E.Subject->isImplicit())
    return;
  const unsigned Site = CodeGen.statements().addDefinition(cast<VarDecl>(E.Subject));
  if (llvm::Function &Holder = Code.Frames.addDefinition(M, G.Initialiser, Site); !G.Initialiser)
    G.Stop = &Holder;
}

void Scheduler::addSteps(const Event &E, const Generated &G, unsigned Position, Timeline &Order) {
  if (E.What == Event::Restart) {
    if (Object *O = Objects.find(cast<VarDecl>(E.Subject)); O && O->isLinked())
      Order.addRestart(Position, *O);
    return;
  }
  if (!G.Subject)
    return;
  Symbol *Subject = &Code.symbolOf(*G.Subject);
  if (E.What == Event::Run) {
    Subject->IsStep = true;
    return Order.addStep({Step::Call, Position, Subject});
  }
  if (G.Stop) {
    Code.symbolOf(*G.Stop).IsStep = true;
    Order.addStep({Step::Call, Position, &Code.symbolOf(*G.Stop)});
  }
  auto *Variable = cast<VarDecl>(E.Subject);
  Symbol *Initialiser = G.Initialiser ? &Code.symbolOf(*G.Initialiser) : nullptr;
  if (Initialiser)
    Initialiser->IsStep = true;
  Object *Old = E.Replaces ? Objects.find(E.Replaces) : nullptr;
  // If it was never built, its users have been waiting for this one.
  if (Old && !Old->Storage->Definition)
    std::exchange(Old, nullptr)->Storage->Forward = Subject;

  if (Old && !G.Pointer) {
    Symbol &Image = Code.merge(*Subject, *Old->Storage);
    bool Zero = cast<llvm::GlobalVariable>(Image.Definition)->getInitializer()->isNullValue();
    Objects.enter(Variable, *Old->Storage).Initialiser = Initialiser;
    return Order.addStep({Step::Overwrite, Position, Old->Storage, Zero ? nullptr : &Image,
                          Initialiser, Initialiser && assignsWhole(Variable)});
  }
  Objects.enter(Variable, *Subject).Initialiser = Initialiser;
  if (Initialiser)
    Order.addStep({Step::Call, Position, Initialiser});
  if (G.Pointer)
    Subject->Slot = Old ? Old->Storage->Slot : &Code.symbolOf(*G.Pointer);
  if (Old) {
    Old->HasSuccessor = true;
    Order.addStep({Step::Overwrite, Position, Subject->Slot, &Code.symbolOf(*G.Pointer)});
  }
}

void Scheduler::abandon(const Event &E) {
  Object *New = Objects.find(cast<VarDecl>(E.Subject)),
         *Old = E.Replaces ? Objects.find(E.Replaces) : nullptr;
  if (!New || (E.What == Event::Restart && !New->Initialiser))
    return;
  if (!Old || !Old->Storage->Definition)
    return Code.undefine(*New->Storage);
  // In the place of a variable of the same type, the old one goes on serving.
  Old->HasSuccessor = false;
  Old->Variable = E.Replaces;
}

} // namespace livecxx
