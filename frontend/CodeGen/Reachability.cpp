#include "CodeGen/Reachability.h"

#include "CodeGen/Lowering.h"

using namespace llvm;

namespace livecxx {
namespace {

Symbol *nodeOf(Symbol &S) { return S.resolved().Slot ? S.resolved().Slot : &S.resolved(); }

bool isLibraryFunction(const Symbol &S, const Summary::Reference &Use) {
  return S.isExternal() && !Use.TakesAddress && !StringRef(S.Name).starts_with("llvm.");
}

} // namespace

SmallVector<Symbol *> heldUsersOf(const IRStore &Code, Symbol &S) {
  SmallSetVector<Symbol *, 16> Reached;
  Reached.insert(nodeOf(S));
  SmallVector<Symbol *> Held;
  for (size_t I = 0; I < Reached.size(); ++I) {
    Symbol *Used = Reached[I];
    for (Symbol *User : Used->Users) {
      // A user stays listed when its definition is replaced by one that has no such reference.
      auto IsToIt = [&](const Summary::Reference &R) { return nodeOf(*R.Target) == Used; };
      auto *Table = dyn_cast_or_null<GlobalVariable>(User->Definition);
      if (!User->Definition || (Table && !Table->isConstant()) ||
          none_of(Code.summary(*User).References, IsToIt) || !Reached.insert(User))
        continue;
      if (Table ? I > 0 && User->Linked != Symbol::Tier::None : !User->Entry.empty())
        Held.push_back(User);
    }
  }
  return Held;
}

void ReferenceGraph::add(Symbol &Root) {
  SmallVector<Symbol *> Work{&Root.resolved()};
  while (!Work.empty()) {
    Symbol *S = Work.pop_back_val();
    // The initialiser of a variable that has a slot is no use of what it points at.
    if (!InPhase.insert(nodeOf(*S)).second || S->isExternal() || S->Slot)
      continue;
    const Summary &Sum = Code.summary(*S);
    bool CallsLibrary = false;
    for (const Summary::Reference &Use : Sum.References) {
      if (Use.isCleanup())
        continue;
      Symbol &Target = Use.Target->resolved();
      CallsLibrary |= isLibraryFunction(Target, Use);
      DirectUsers[nodeOf(Target)].push_back(S);
      Work.push_back(&Target);
    }
    if (Sum.CallsIndirectly)
      IndirectCallers.push_back(S);
    if (CallsLibrary)
      LibraryCallers.push_back(S);
    PhaseCallsOut |= Sum.CallsIndirectly || CallsLibrary;
  }
}

bool ReferenceGraph::mayReach(Symbol &S) const {
  return InPhase.contains(nodeOf(S)) ||
         (PhaseCallsOut && (!S.Entry.empty() || !heldUsersOf(Code, S).empty()));
}

void ReferenceGraph::beginPhase() {
  InPhase.clear();
  PhaseCallsOut = false;
}

void ReferenceGraph::addUsers(ArrayRef<Symbol *> Direct, SmallPtrSetImpl<Symbol *> &Users) const {
  SmallVector<Symbol *> Work(Direct);
  while (!Work.empty())
    if (Symbol *User = Work.pop_back_val(); Users.insert(User).second)
      append_range(Work, DirectUsers.lookup(User));
}

SmallPtrSet<Symbol *, 16> ReferenceGraph::usersOf(Symbol &S, bool IsHeld,
                                                  Symbol *Initialiser) const {
  auto Constructs = [&](Symbol *User) {
    auto *Helper = dyn_cast<Function>(User->Definition);
    return User == Initialiser || (Helper && isVariableHelper(*Helper) &&
                                   is_contained(DirectUsers.lookup(User), Initialiser));
  };
  SmallVector<Symbol *, 2> Direct = DirectUsers.lookup(nodeOf(S));
  erase_if(Direct, Constructs);
  SmallPtrSet<Symbol *, 16> Users;
  addUsers(Direct, Users);
  if (!IsHeld)
    return Users;
  addUsers(IndirectCallers, Users);
  const bool InitialiserUses = Users.contains(Initialiser);
  addUsers(LibraryCallers, Users);
  if (!InitialiserUses)
    Users.erase(Initialiser);
  return Users;
}

} // namespace livecxx
