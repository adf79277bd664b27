#include "LinkPlan.h"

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
  while (R.Target->Forward)
    R.Target = R.Target->Forward;
  return R;
}

Reference slotOf(const Symbol &S) { return {S.Slot, true, false}; }

class ColdWalk {
public:
  ColdWalk(const Store &Code, bool FindHot) : Code(Code), FindHot(FindHot) {}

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
  const Store &Code;
  bool FindHot;
  SmallPtrSet<Symbol *, 16> Calling;
};

Role hotRole(const Store &Code, const LinkPolicy &Policy, const Reference &R) {
  Symbol &S = *R.Target;
  if (!S.Definition)
    return Role::Declare;
  if (isLiteral(S))
    return Role::Copy;
  const Summary &Sum = Code.summary(S);
  auto *F = dyn_cast<Function>(S.Definition);
  if (!isServed(R, Tier::Hot)) {
    bool Small = F && !Sum.HasLoop && Sum.Instructions <= Policy.CopyLimit;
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

} // namespace

LinkPlan planHot(const Store &Code, const LinkPolicy &Policy, ArrayRef<Root> Roots) {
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

LinkPlan planCold(const Store &Code, ArrayRef<Root> Roots) {
  ColdWalk Cold(Code, /*FindHot=*/false);
  for (const Root &R : Roots)
    Cold.visit(R);
  return std::move(Cold.Plan);
}

} // namespace livecxx
