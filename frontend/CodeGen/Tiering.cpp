#include "CodeGen/Tiering.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace livecxx {
namespace {

/// executor/runtime/baseline.cpp defines it.
constexpr StringLiteral BaselineHook = "__livecxx_baseline";

constexpr StringLiteral Clocks[] = {"_ZNSt6chrono3_V212steady_clock3nowEv",
                                    "_ZNSt6chrono3_V212system_clock3nowEv",
                                    "clock",
                                    "clock_gettime",
                                    "getrusage",
                                    "gettimeofday",
                                    "llvm.readcyclecounter",
                                    "llvm.x86.rdtsc",
                                    "llvm.x86.rdtscp",
                                    "omp_get_wtime",
                                    "time",
                                    "times",
                                    "timespec_get"};
/// A library's stopwatch reads its clock within this many calls. Deeper down, a library reads one
/// for its own ends, as for the time stamp of a log.
constexpr unsigned StopwatchDepth = 4;
/// Loops that nest this deep can take minutes over data that took no time to make.
constexpr unsigned LongNestDepth = 3;

/// The symbols of `Plan` from which a function of the user's can be reached.
SetVector<Symbol *> reachingUserCode(const IRStore &Code, const LinkPlan &Plan) {
  SetVector<Symbol *> Reaching;
  DenseMap<Symbol *, SmallVector<Symbol *, 2>> Users;
  for (auto [S, R] : Plan.Roles) {
    if (isUsersFunction(*S))
      Reaching.insert(S);
    else if (R != Role::Declare)
      for (const Summary::Reference &Used : Code.summary(*S).References)
        Users[&Used.Target->resolved()].push_back(S);
  }
  for (size_t I = 0; I < Reaching.size(); ++I)
    Reaching.insert_range(Users[Reaching[I]]);
  return Reaching;
}

/// Chooses the functions that tiered units define, callees first.
class Selection {
public:
  struct Chosen {
    Symbol *Function;
    bool IsBulky;
    /// The instructions that it brings into its unit, and that no function before it has.
    uint64_t Weight = 0;
  };

  Selection(const IRStore &Code, const LinkPolicy &Policy, const LinkPlan &Plan)
      : Code(Code), Policy(Policy), Plan(Plan), Excluded(reachingUserCode(Code, Plan)) {
    for (Symbol *S : make_first_range(Plan.Roles))
      inlined(*S);
    spareUsersCallees();
    for (Chosen &Each : Functions)
      Total += Each.Weight = weigh(*Each.Function);
  }

  /// The functions that may do all their work in one call: no loop of the library's calls them, and
  /// they call no other loop. A call that has started as baseline code could never leave it.
  std::vector<Root> findLongCalls() const {
    SetVector<Symbol *> Reached = entryPoints();
    std::vector<Root> Found;
    for (size_t I = 0; I < Reached.size(); ++I) {
      Symbol &S = *Reached[I];
      const Role R = Plan.Roles.lookup(&S);
      if (R == Role::Declare)
        continue;
      const Summary &Sum = Code.summary(S);
      if (!Sum.HasLoop || Excluded.contains(&S)) {
        for (const Summary::Reference &Used : Sum.References)
          Reached.insert(&Used.Target->resolved());
        continue;
      }
      auto Loops = [&](const Summary::Reference &Used) {
        return Sizes.lookup(&Used.Target->resolved()).HasLoop;
      };
      if (scanLoops(cast<Function>(*S.Definition), Reached) >= LongNestDepth && R != Role::Import &&
          none_of(Sum.References, Loops))
        Found.push_back({&S, Plan.AddressTaken.contains(&S), /*RunsOnce=*/false});
    }
    return Found;
  }

  std::vector<Chosen> Functions;
  uint64_t Total = 0;

private:
  /// What a call would bring into its caller, if all that can be inlined were.
  struct Inlined {
    uint64_t Size = 0;
    bool HasLoop = false;
  };

  Inlined inlined(Symbol &S) {
    const Role R = Plan.Roles.lookup(&S);
    if (auto [Known, IsNew] = Sizes.try_emplace(&S); !IsNew || R == Role::Declare)
      return Known->second;
    const Summary &Sum = Code.summary(S);
    Inlined Whole{Sum.Instructions, Sum.HasLoop};
    for (const Summary::Reference &Used : Sum.References) {
      const Inlined Part = inlined(Used.Target->resolved());
      Whole = {SaturatingAdd(Whole.Size, Part.Size), Whole.HasLoop || Part.HasLoop};
    }
    auto *F = dyn_cast<Function>(S.Definition);
    if (F && R != Role::Import && F->hasFnAttribute(LibraryAttribute) && !Excluded.contains(&S)) {
      // However many templates it is made of, code with no loop may come to a few instructions.
      const bool IsBulky = Whole.HasLoop && Whole.Size > Policy.BulkySize &&
                           !F->hasFnAttribute(Attribute::AlwaysInline);
      if (IsBulky || R == Role::Define) {
        Functions.push_back({&S, IsBulky});
        Whole.Size = 0;
      }
    }
    return Sizes[&S] = Whole;
  }

  /// What the user's hot code could inline is optimised with it.
  void spareUsersCallees() {
    DenseSet<Symbol *> Bulky;
    for (const Chosen &Each : Functions)
      if (Each.IsBulky)
        Bulky.insert(Each.Function);
    SetVector<Symbol *> Called(Excluded);
    for (size_t I = 0; I < Called.size(); ++I)
      if (Plan.Roles.lookup(Called[I]) != Role::Declare)
        for (const Summary::Reference &Used : Code.summary(*Called[I]).References)
          if (Symbol &S = Used.Target->resolved(); !Used.TakesAddress && !Bulky.contains(&S))
            Called.insert(&S);
    erase_if(Functions, [&](const Chosen &Each) { return Called.contains(Each.Function); });
  }

  /// The user's functions, and what only cold code refers to.
  SetVector<Symbol *> entryPoints() const {
    DenseSet<Symbol *> Mentioned;
    for (auto [S, R] : Plan.Roles)
      if (R != Role::Declare)
        for (const Summary::Reference &Used : Code.summary(*S).References)
          Mentioned.insert(&Used.Target->resolved());
    SetVector<Symbol *> Entries(Excluded);
    for (Symbol *S : make_first_range(Plan.Roles))
      if (!Mentioned.contains(S))
        Entries.insert(S);
    return Entries;
  }

  /// Gives how deep the loops of `F` nest, and adds what it calls outside them to `Callees`.
  unsigned scanLoops(Function &F, SetVector<Symbol *> &Callees) const {
    const DominatorTree Dominators(F);
    const LoopInfo Loops(Dominators);
    unsigned Depth = 0;
    for (BasicBlock &Block : F) {
      Depth = std::max(Depth, Loops.getLoopDepth(&Block));
      if (!Loops.getLoopFor(&Block))
        for (Instruction &I : Block)
          if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
            Callees.insert(&Code.symbolOf(*Call->getCalledFunction()));
    }
    return Depth;
  }

  uint64_t weigh(Symbol &S) {
    if (Plan.Roles.lookup(&S) == Role::Declare || !Weighed.insert(&S).second)
      return 0;
    uint64_t Weight = Code.summary(S).Instructions;
    for (const Summary::Reference &Used : Code.summary(S).References)
      Weight += weigh(Used.Target->resolved());
    return Weight;
  }

  const IRStore &Code;
  const LinkPolicy &Policy;
  const LinkPlan &Plan;
  const SetVector<Symbol *> Excluded;
  DenseMap<Symbol *, Inlined> Sizes;
  DenseSet<Symbol *> Weighed;
};

uint64_t instructionsOf(const IRStore &Code, const LinkPlan &Plan) {
  uint64_t Count = 0;
  for (auto [S, R] : Plan.Roles)
    if (R != Role::Declare)
      Count += Code.summary(*S).Instructions;
  return Count;
}

} // namespace

bool isUsersFunction(const Symbol &S) {
  auto *F = dyn_cast_or_null<Function>(S.Definition);
  if (!F || F->hasFnAttribute(LibraryAttribute))
    return false;
  // CodeGen's own functions have no declaration: thunks, parallel regions, arrays' destructors.
  const StringRef Name = F->getName();
  return !Name.starts_with("_ZT") && !Name.contains('.') && !Name.starts_with("__clang_") &&
         !Name.starts_with("__cxx_global_array_dtor");
}

std::vector<TieredPartition> partitionLibraryCode(IRStore &Code, const LinkPolicy &Policy,
                                                  const LinkPlan &Whole) {
  // An edit of a line that uses a heavy library instantiates new layers around the same core.
  const bool IsEdit = any_of(make_first_range(Whole.Roles), std::mem_fn(&Symbol::IsBulky));
  const uint64_t Least = IsEdit ? Policy.BulkySize : Policy.TieredSize;
  if (!Policy.TieredLevel || instructionsOf(Code, Whole) < Least)
    return {};
  const Selection Library(Code, Policy, Whole);
  if (Library.Total < Least)
    return {};
  const uint64_t Count = Policy.MostPartitions;
  std::vector<TieredPartition> Partitions(Count);
  uint64_t Before = 0;
  for (const auto [S, IsBulky, Weight] : Library.Functions) {
    S->IsBulky = IsBulky;
    Partitions[std::min((Before + Weight / 2) * Count / Library.Total, Count - 1)].Roots.push_back(
        {S, Whole.AddressTaken.contains(S), /*RunsOnce=*/false});
    Before += Weight;
  }
  Partitions.insert(Partitions.begin(), {Library.findLongCalls(), /*HasBaseline=*/false});
  Code.HasTieredCode = true;
  return Partitions;
}

void addBaselineHooks(Module &M) {
  // The optimiser inlines this empty body. Baseline code calls the runtime's function instead.
  IRBuilder<> B(M.getContext());
  Function *Hook = Function::Create(FunctionType::get(B.getVoidTy(), false),
                                    GlobalValue::AvailableExternallyLinkage, BaselineHook, M);
  Hook->setDoesNotThrow();
  Hook->addFnAttr("target-cpu", "x86-64");
  Hook->addFnAttr("target-features", "");
  B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Hook));
  B.CreateRetVoid();
  for (Function &F : M)
    if (!F.isDeclaration() && F.hasExternalLinkage() && !F.hasFnAttribute(Attribute::Naked) &&
        !F.hasOptNone()) {
      B.SetInsertPointPastAllocas(&F);
      B.CreateCall(Hook);
    }
}

bool readsClock(const IRStore &Code, ArrayRef<Root> Roots) {
  // For each symbol, the fewest functions of a library that lie between it and the user's code.
  DenseMap<Symbol *, unsigned> Depths;
  SmallVector<std::pair<Symbol *, unsigned>> Work;
  for (const Root &R : Roots)
    Work.emplace_back(&R.Target->resolved(), 0);
  while (!Work.empty()) {
    auto [S, Depth] = Work.pop_back_val();
    if (Depth <= StopwatchDepth && is_contained(Clocks, S->Name))
      return true;
    if (!S->Definition || (S->IsBulky && Depth >= StopwatchDepth))
      continue;
    Depth = isUsersFunction(*S) ? 0 : std::min(Depth + S->isFunction(), StopwatchDepth + 1);
    auto [Known, IsNew] = Depths.try_emplace(S, Depth);
    if (!IsNew && Known->second <= Depth)
      continue;
    Known->second = Depth;
    for (const Summary::Reference &Used : Code.summary(*S).References)
      Work.emplace_back(&Used.Target->resolved(), Depth);
  }
  return false;
}

} // namespace livecxx
