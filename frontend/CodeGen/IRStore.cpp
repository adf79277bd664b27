#include "CodeGen/IRStore.h"

#include "CodeGen/Checks.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/MainCalls.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace livecxx {
namespace {

/// Whether the name of `G` means the same in every module. That holds for the user's `static`
/// names, since a session is one translation unit, but not for what CodeGen names by counting.
bool hasLastingName(const GlobalValue &G) {
  return !G.hasLocalLinkage() || G.getName().starts_with("_Z");
}

void forEachGlobal(const Value *V, SmallPtrSetImpl<const Value *> &Seen,
                   function_ref<void(const GlobalValue &)> Visit) {
  if (auto *G = dyn_cast<GlobalValue>(V))
    return Visit(*G);
  if (auto *C = dyn_cast<Constant>(V); C && C->getNumOperands() && Seen.insert(C).second)
    for (const Value *Operand : C->operands())
      forEachGlobal(Operand, Seen, Visit);
}

bool registersCleanup(const CallBase *Call) {
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee &&
         is_contained({"__cxa_atexit", "__cxa_thread_atexit", "__cxa_throw"}, Callee->getName());
}

} // namespace

bool takesTime(const Instruction &I) {
  return !isa<AllocaInst, LifetimeIntrinsic>(I) && !isPartOfCheck(I);
}

void IRStore::absorb(std::unique_ptr<Module> M) {
  for (GlobalValue &G : M->global_values()) {
    Symbol *S = hasLastingName(G) ? ByName.lookup(G.getName()) : nullptr;
    if (!S)
      S = &create(G.getName());
    if (hasLastingName(G))
      ByName[G.getName()] = S;
    ByValue[&G] = S;
    if (auto *Object = dyn_cast<GlobalObject>(&G); Object && !G.isDeclaration())
      define(S->resolved(), *Object);
  }
  for (GlobalAlias &Alias : M->aliases()) {
    Symbol &S = *ByValue[&Alias], &Target = symbolOf(*Alias.getAliaseeObject());
    if (&S != &Target && (S.AwaitsSuccessor || (!S.Definition && !S.Forward))) {
      outdate(S);
      S.Forward = &Target;
    }
  }
  for (CallBase *Call : cleanupRegistrations(*M)) {
    auto *Destructor = dyn_cast<GlobalValue>(Call->getArgOperand(0));
    if (auto *Handle = dyn_cast<GlobalVariable>(Call->getArgOperand(2));
        Handle && Destructor && !Handle->isDeclaration())
      symbolOf(*Handle).Destructors.push_back(&symbolOf(*Destructor));
  }
  Assembly += M->getModuleInlineAsm();
  Modules.push_back(std::move(M));
}

void IRStore::define(Symbol &S, GlobalObject &G) {
  // No library has a symbol for a function that must be inlined.
  if (auto *F = dyn_cast<Function>(&G); F && F->hasFnAttribute(Attribute::AlwaysInline))
    F->setLinkage(GlobalValue::LinkOnceODRLinkage);
  bool Stronger = S.isExternal() || (S.Definition->hasWeakAnyLinkage() && G.hasExternalLinkage());
  if (S.Definition && (G.hasAvailableExternallyLinkage() || !(Stronger || S.AwaitsSuccessor)))
    return;
  if (auto Held = Postponed.find(&S); Held != Postponed.end()) {
    Held->second = &G;
    return;
  }
  if (!G.hasAvailableExternallyLinkage() && !S.Cached)
    outdate(S);
  S.Definition = &G;
  S.AwaitsSuccessor = false;
  S.Summarised.reset();
}

void IRStore::advance(Symbol &S) {
  GlobalObject *Next = Postponed.lookup(&S);
  Postponed.erase(&S);
  if (Next)
    define(S, *Next);
}

/// Any function that can reach `S` may have inlined it, or have learnt from its body.
void IRStore::outdate(Symbol &Root) {
  Root.Linked = Symbol::Tier::None;
  SmallVector<Symbol *> Work{&Root};
  while (!Work.empty()) {
    Symbol *S = Work.pop_back_val();
    if (S->isFunction() && !S->isExternal())
      S->Linked = Symbol::Tier::None;
    if (!S->Entry.empty())
      OutdatedEntries.insert(S);
    // The optimiser looks through constants, such as vtables, but not through other variables.
    for (Symbol *User : S->Users.takeVector())
      if (auto *V = dyn_cast_or_null<GlobalVariable>(User->Definition); !V || V->isConstant())
        Work.push_back(User);
  }
}

void IRStore::outdateFunctions() {
  for (Symbol &S : Symbols)
    if (S.isFunction() && !S.isExternal())
      outdate(S);
}

Symbol &IRStore::create(StringRef Name) {
  Symbol &S = Symbols.emplace_back();
  S.Name = Name;
  return S;
}

Symbol *IRStore::find(StringRef Name) const {
  Symbol *S = ByName.lookup(Name);
  return S ? &S->resolved() : nullptr;
}

Symbol &IRStore::declare(StringRef Name) {
  Symbol *&S = ByName[Name];
  if (!S)
    S = &create(Name);
  return S->resolved();
}

Symbol &IRStore::symbolOf(const GlobalValue &G) const {
  Symbol *S = ByValue.lookup(&G);
  LIVECXX_ASSERT(S, "a global is in no stored module");
  return S->resolved();
}

const Summary &IRStore::summary(Symbol &S) const {
  if (S.Summarised)
    return *S.Summarised;
  LIVECXX_ASSERT(S.Definition, "only a definition has a summary");
  Summary &Sum = S.Summarised.emplace();
  SmallPtrSet<const Value *, 16> Seen;
  auto Refer = [&](const Value *V, bool TakesAddress, bool RunsOnce) {
    forEachGlobal(V, Seen, [&](const GlobalValue &G) {
      Sum.References.push_back({&symbolOf(G), TakesAddress, RunsOnce});
    });
  };
  auto *F = dyn_cast<Function>(S.Definition);
  if (!F) {
    Refer(cast<GlobalVariable>(S.Definition)->getInitializer(), true, false);
    return Sum;
  }
  for (const Instruction &I : instructions(F)) {
    if (isa<LifetimeIntrinsic>(I))
      continue;
    Sum.Instructions += takesTime(I);
    auto *Call = dyn_cast<CallBase>(&I);
    Sum.CallsIndirectly |= Call && Call->isIndirectCall();
    for (const Use &Operand : I.operands()) {
      bool Called = Call && (Call->isCallee(&Operand) || isCalledByRunner(*Call, Operand));
      Refer(Operand, !Called, Called || registersCleanup(Call));
    }
  }
  if (F->hasPersonalityFn())
    Refer(F->getPersonalityFn(), true, true);
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(*F, BackEdges);
  // A coroutine is resumed from elsewhere, any number of times.
  Sum.HasLoop = !BackEdges.empty() || F->isPresplitCoroutine();
  return Sum;
}

void IRStore::rename(StringRef Old, StringRef New) {
  if (Symbol *S = ByName.lookup(Old)) {
    ByName.erase(Old);
    if (!New.empty())
      ByName[New] = S;
  }
}

void IRStore::redirectUsers(StringRef Old, StringRef New) {
  if (Symbol *S = ByName.lookup(Old)) {
    S->AwaitsSuccessor = true;
    S->Forward = nullptr;
    ByName[New] = S;
  }
}

Symbol &IRStore::merge(Symbol &S, Symbol &Target) {
  Symbol &Image = create(S.Name + ".image");
  Image.Definition = std::exchange(S.Definition, nullptr);
  cast<GlobalVariable>(Image.Definition)->setAttributes({}); // No cell can reach it to overrun it.
  S.Forward = &Target;
  return Image;
}

void IRStore::undefine(Symbol &S) {
  outdate(S);
  S.Definition = nullptr;
  S.Slot = nullptr;
  S.Name += ".unbuilt";
}

std::string IRStore::linkName(StringRef Name) {
  std::string Unique = Name.str();
  while (!LinkNames.try_emplace(Unique).second)
    Unique = (Name + "." + Twine(++LinkNames[Name])).str();
  return Unique;
}

} // namespace livecxx
