#include "CodeGen/LinkPlan.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace livecxx {
namespace {

using Reference = Summary::Reference;
using Tier = Symbol::Tier;

/// A literal, whose address does not matter.
bool isLiteral(const Symbol &S) {
  auto *V = dyn_cast_or_null<GlobalVariable>(S.Definition);
  return V && V->isConstant() && V->hasPrivateLinkage() && V->hasGlobalUnnamedAddr();
}

/// Whether `R` can use what is linked already, at `Least` or above.
bool isServed(const Reference &R, Tier Least) {
  const Symbol &S = *R.Target;
  if (S.isExternal())
    return true;
  if (!S.isFunction())
    return S.Linked != Tier::None;
  return S.Linked >= Least && !(R.TakesAddress && S.Entry.empty());
}

/// Gives the target of `R` at least `Wanted`. True if its references are now to be followed.
bool assign(LinkPlan &Plan, const Reference &R, Role Wanted) {
  if (R.TakesAddress)
    Plan.AddressTaken.insert(R.Target);
  Role &Present = Plan.Roles[R.Target];
  bool First = Present == Role::Declare && Wanted != Role::Declare;
  Present = std::max(Present, Wanted);
  return First;
}

/// A symbol that became another name for something after `R` was noted.
Reference current(Reference R) {
  R.Target = &R.Target->resolved();
  return R;
}

Reference slotOf(const Symbol &S) { return {S.Slot, true, false}; }

class ColdWalk {
public:
  ColdWalk(const IRStore &Code, bool FindHot) : Code(Code), FindHot(FindHot) {}

  void visit(Reference R) {
    R = current(R);
    Symbol &S = *R.Target;
    if (FindHot && S.isFunction() && !S.isExternal() &&
        (!R.RunsOnce || Code.summary(S).HasLoop || Calling.contains(&S))) {
      if (!isServed(R, Tier::Hot))
        Hot.push_back(R);
      return;
    }
    if (S.Slot)
      visit(slotOf(S));
    if (isServed(R, Tier::Cold) || !assign(Plan, R, isLiteral(S) ? Role::Copy : Role::Define))
      return;
    Calling.insert(&S);
    for (const Reference &Next : Code.summary(S).References)
      visit(Next);
    Calling.erase(&S);
  }

  LinkPlan Plan{Tier::Cold};
  std::vector<Reference> Hot;

private:
  const IRStore &Code;
  bool FindHot;
  SmallPtrSet<Symbol *, 16> Calling;
};

Role hotRole(const IRStore &Code, const LinkPolicy &Policy, const Reference &R) {
  Symbol &S = *R.Target;
  if (!S.Definition)
    return Role::Declare;
  if (isLiteral(S))
    return Role::Copy;
  if (S.IsBulky)
    return isServed(R, Tier::Hot) ? Role::Declare : Role::Define;
  const Summary &Sum = Code.summary(S);
  auto *F = dyn_cast<Function>(S.Definition);
  if (!isServed(R, Tier::Hot)) {
    // A later cell may well call the user's loop, and hardly one from inside a library.
    bool Small = F && (!Sum.HasLoop || F->hasFnAttribute(LibraryAttribute)) &&
                 Sum.Instructions <= Policy.CopyLimit;
    return Small && !R.TakesAddress ? Role::Copy : Role::Define;
  }
  if (F) {
    bool Inlinable = !F->hasFnAttribute(Attribute::NoInline) && !F->isPresplitCoroutine() &&
                     Sum.Instructions <= Policy.ImportLimit;
    return Inlinable ? Role::Import : Role::Declare;
  }
  auto *V = cast<GlobalVariable>(S.Definition);
  bool Readable = V->isConstant() && !V->isThreadLocal() &&
                  V->getDataLayout().getTypeAllocSize(V->getValueType()) < Policy.StorageLimit;
  return Readable ? Role::Import : Role::Declare;
}

/// Lists the functions that a plan defines, callees first, each with the work of optimising it.
class Weigher {
public:
  Weigher(const IRStore &Code, const LinkPlan &Plan) : Code(Code), Plan(Plan) {
    for (auto [S, R] : Plan.Roles)
      inlinedSize(*S);
  }

  std::vector<std::pair<Symbol *, uint64_t>> Defined;
  uint64_t Total = 0;

private:
  uint64_t inlinedSize(Symbol &S) {
    Role R = Plan.Roles.lookup(&S);
    if (auto [Known, IsNew] = Sizes.try_emplace(&S); !IsNew || R == Role::Declare)
      return Known->second;
    uint64_t Size = Code.summary(S).Instructions;
    for (const Reference &Next : Code.summary(S).References)
      Size += inlinedSize(*current(Next).Target);
    if (R == Role::Define && S.isFunction()) {
      Defined.emplace_back(&S, Size);
      Total += Size;
      return 0;
    }
    return Sizes[&S] = std::min(Size, MostInlined);
  }

  /// The optimiser leaves a larger function as a call.
  static constexpr uint64_t MostInlined = 2000;
  const IRStore &Code;
  const LinkPlan &Plan;
  DenseMap<Symbol *, uint64_t> Sizes;
};

} // namespace

LinkPlan planHot(const IRStore &Code, const LinkPolicy &Policy, ArrayRef<Root> Roots) {
  ColdWalk Cold(Code, /*FindHot=*/true);
  for (const Root &R : Roots)
    Cold.visit(R);

  LinkPlan Plan{Tier::Hot};
  std::vector<Reference> Work;
  auto Add = [&](const Reference &R, Role Wanted) {
    if (assign(Plan, R, Wanted))
      append_range(Work, Code.summary(*R.Target).References);
  };
  for (const Reference &R : Cold.Hot)
    Add(R, Role::Define);
  while (!Work.empty()) {
    Reference R = current(Work.back());
    Work.pop_back();
    if (R.Target->Slot)
      Work.push_back(slotOf(*R.Target));
    Add(R, hotRole(Code, Policy, R));
  }
  return Plan;
}

std::vector<std::vector<Root>> partition(const IRStore &Code, const LinkPolicy &Policy,
                                         const LinkPlan &Whole) {
  Weigher Work(Code, Whole);
  uint64_t Count =
      std::clamp<uint64_t>(Work.Total / Policy.PartitionSize, 1, Policy.MostPartitions);
  std::vector<std::vector<Root>> Partitions(Count);
  uint64_t Before = 0;
  for (auto [S, Size] : Work.Defined) {
    Partitions[(Before + Size / 2) * Count / Work.Total].push_back(
        {S, Whole.AddressTaken.contains(S), /*RunsOnce=*/false});
    Before += Size;
  }
  Partitions.pop_back();
  return Partitions;
}

LinkPlan planCold(const IRStore &Code, ArrayRef<Root> Roots) {
  ColdWalk Cold(Code, /*FindHot=*/false);
  for (const Root &R : Roots)
    Cold.visit(R);
  return std::move(Cold.Plan);
}

std::string describe(const LinkPlan &Plan) {
  std::string Text = Plan.IsTiered            ? "tiered unit"
                     : Plan.Tier == Tier::Hot ? "hot unit"
                                              : "cold unit";
  for (auto [Wanted, Verb] :
       {std::pair(Role::Define, "defines"), {Role::Copy, "copies"}, {Role::Import, "imports"}}) {
    SmallVector<StringRef> Names;
    for (auto [S, R] : Plan.Roles)
      if (R == Wanted)
        Names.push_back(S->Name);
    if (!Names.empty())
      Text += formatv("; {0} {1}", Verb, join(Names, " "));
  }
  return Text;
}

} // namespace livecxx
