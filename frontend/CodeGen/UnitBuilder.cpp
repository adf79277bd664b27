#include "CodeGen/UnitBuilder.h"

#include "CodeGen/AddressChecks.h"
#include "CodeGen/CodeOptions.h"
#include "CodeGen/Inlining.h"
#include "CodeGen/LibraryInterop.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/PointerChecks.h"
#include "CodeGen/SafePoints.h"
#include "CodeGen/Tiering.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace livecxx {
namespace {

/// Metadata belongs to the context, so the unit shares it with the stored modules.
constexpr RemapFlags ShareMetadata = RF_NoModuleLevelChanges;

class UnitBuilder : public ValueMaterializer {
public:
  UnitBuilder(IRStore &Code, const LinkPolicy &Policy, const LinkPlan &Plan)
      : Code(Code), Policy(Policy), Plan(Plan), M("cell", Code.newest().getContext()) {}
  virtual ~UnitBuilder() = default;

  Unit build();

private:
  Value *materialize(Value *V) override {
    auto *G = dyn_cast<GlobalValue>(V);
    return G ? &globalFor(Code.symbolOf(*G), *G) : nullptr;
  }

  void findUserCode();
  void recordLinked(Symbol &S, Role R);
  GlobalObject &globalFor(Symbol &S, const GlobalValue &Mention);
  void copyBody(Symbol &S);
  void copyInitialiser(Symbol &S);
  void useEntry(const Symbol &S, Function &F);
  void copyModuleProperties();

  IRStore &Code;
  const LinkPolicy &Policy;
  const LinkPlan &Plan;
  Module M;
  Unit Built;
  ValueToValueMapTy Copies;
  MapVector<Symbol *, GlobalObject *> Globals;
  DenseMap<const Function *, const Module *> Origins;
  SetVector<DICompileUnit *> CompileUnits;
  SetVector<Symbol *> MayHoldUserCode;
};

Unit UnitBuilder::build() {
  copyModuleProperties();
  if (!Plan.IsTiered)
    findUserCode();
  for (auto [S, R] : Plan.Roles)
    recordLinked(*S, R);
  // Functions come first, since an initialiser may hold the address of a label.
  for (auto [S, R] : Plan.Roles)
    if (R != Role::Declare && S->isFunction())
      copyBody(*S);
  for (auto [S, R] : Plan.Roles)
    if (R != Role::Declare && !S->isFunction())
      copyInitialiser(*S);
  for (auto [S, R] : Plan.Roles)
    if (R != Role::Declare && S->isFunction())
      Code.Frames.instrument(cast<Function>(*S->Definition), cast<Function>(*Globals[S]), Copies,
                             Policy.Checks.Stack);
  Copies.clear();

  for (auto [S, G] : SmallVector<std::pair<Symbol *, GlobalObject *>>(Globals.getArrayRef())) {
    if (auto *F = dyn_cast<Function>(G)) {
      useEntry(*S, *F);
    } else if (auto &V = cast<GlobalVariable>(*G); V.isThreadLocal()) {
      lowerThreadLocal(V, S->isExternal() ? ThreadStorage::OfLibrary
                          : isShared(*S)  ? ThreadStorage::Shared
                                          : ThreadStorage::Emulated);
    } else if (S->Slot) {
      const Module *Home = S->Definition->getParent();
      reachThrough(V, cast<GlobalVariable>(globalFor(*S->Slot, *S->Slot->Definition)),
                   [&](const Function &F) { return !isVariableHelper(F) || Origins[&F] != Home; });
    }
  }
  applyCodeOptions(M, /*Callees=*/Plan.Tier == Symbol::Tier::Hot);
  applyChecks(M, Policy.Checks, Plan.Tier == Symbol::Tier::Hot);
  placeSafePoints(M);
  if (Plan.Tier == Symbol::Tier::Hot)
    inlineSmallFirst(M, Policy.CopyLimit);
  if (Plan.HasBaseline)
    addBaselineHooks(M);
  if (Policy.Checks.Addresses)
    checkAddresses(M);
  for (DICompileUnit *CU : CompileUnits)
    M.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(CU);

  // The plain writer would add a symbol table, for which it looks for a back end.
  SmallVector<char, 0> Bitcode;
  BitcodeWriter Writer(Bitcode);
  Writer.writeModule(M);
  Writer.writeStrtab();
  Built.Bitcode.assign(Bitcode.begin(), Bitcode.end());
  Built.Level = Plan.IsTiered                    ? Policy.TieredLevel
                : Plan.Tier == Symbol::Tier::Hot ? Policy.Level
                                                 : 0;
  Built.IsTiered = Plan.IsTiered;
  return std::move(Built);
}

void UnitBuilder::copyModuleProperties() {
  Module &Source = Code.newest();
  M.setTargetTriple(Source.getTargetTriple());
  M.setDataLayout(Source.getDataLayout());
  if (!Plan.IsTiered)
    M.setModuleInlineAsm(Code.takeAssembly());
  for (MDNode *Flag : Source.getModuleFlagsMetadata()->operands())
    M.addModuleFlag(Flag);
}

/// Line tables cost a third of the back end's time, and backtraces show only the user's lines.
void UnitBuilder::findUserCode() {
  DenseMap<Symbol *, SmallVector<Symbol *, 2>> Callers;
  for (auto [S, R] : Plan.Roles) {
    if (R == Role::Declare || !S->isFunction())
      continue;
    if (!cast<Function>(S->Definition)->hasFnAttribute(LibraryAttribute))
      MayHoldUserCode.insert(S);
    else if (Plan.Tier == Symbol::Tier::Hot)
      for (const Summary::Reference &Used : Code.summary(*S).References)
        Callers[Used.Target].push_back(S);
  }
  for (size_t I = 0; I < MayHoldUserCode.size(); ++I)
    MayHoldUserCode.insert_range(Callers[MayHoldUserCode[I]]);
}

void UnitBuilder::recordLinked(Symbol &S, Role R) {
  if (R != Role::Declare && !S.IsStep)
    for (const Summary::Reference &Used : Code.summary(S).References) {
      Used.Target->Users.insert(&S);
      if (Symbol *Slot = Used.Target->resolved().Slot; Slot && S.isFunction())
        Slot->Users.insert(&S);
    }
  if (R != Role::Define)
    return;
  S.Linked = Plan.Tier;
  // A variable's plain name may be that of a library's function, which a later cell may call.
  bool Plain = !S.isFunction() && !StringRef(S.Name).starts_with("_Z");
  S.LinkName = Code.linkName(isShared(S) ? sharedName(S)
                             : Plain     ? "__livecxx_data." + S.Name
                                         : S.Name);
  if (!S.Entry.empty())
    Built.Patches.push_back({S.Entry, S.LinkName});
  else if (S.isFunction() && Plan.AddressTaken.contains(&S))
    S.Entry = S.LinkName;
}

GlobalObject &UnitBuilder::globalFor(Symbol &S, const GlobalValue &Mention) {
  if (GlobalObject *Known = Globals.lookup(&S))
    return *Known;
  const GlobalValue &Source = S.Definition ? *S.Definition : Mention;
  Role R = Plan.Roles.lookup(&S);
  auto Linkage = GlobalValue::ExternalLinkage;
  if (R == Role::Import)
    Linkage = GlobalValue::AvailableExternallyLinkage;
  else if (R == Role::Copy)
    Linkage = S.isFunction() ? GlobalValue::InternalLinkage : GlobalValue::PrivateLinkage;
  else if (R == Role::Define && isShared(S) && !Source.isThreadLocal())
    Linkage = GlobalValue::WeakODRLinkage; // It gives way to a library's.
  else if (Source.hasExternalWeakLinkage())
    Linkage = GlobalValue::ExternalWeakLinkage;

  const bool IsOwn = !S.isExternal() || S.Cached;
  const std::string &Name = R == Role::Copy || !IsOwn ? S.Name : S.LinkName;
  LIVECXX_ASSERT(R != Role::Define || !Name.empty(), "a definition has no link name");
  if (GlobalValue *Holder = M.getNamedValue(Name); Holder && Holder->hasLocalLinkage())
    Holder->setName(Name + ".copy");

  GlobalObject *G;
  if (auto *Signature = dyn_cast<FunctionType>(Source.getValueType())) {
    Function *F = Function::Create(Signature, Linkage, Name, M);
    if (auto *Original = dyn_cast<Function>(&Source)) {
      F->setAttributes(Original->getAttributes());
      F->setCallingConv(Original->getCallingConv());
      F->setAlignment(Original->getAlign());
    }
    if (IsOwn)
      F->addFnAttr(OwnAttribute);
    G = F;
  } else {
    auto *Original = dyn_cast<GlobalVariable>(&Source);
    auto *V = new GlobalVariable(M, Source.getValueType(), Original && Original->isConstant(),
                                 Linkage, nullptr, Name, nullptr, Source.getThreadLocalMode());
    if (Original)
      V->setAlignment(Original->getAlign());
    G = V;
  }
  if (R == Role::Copy)
    G->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  Globals[&S] = G;
  return *G;
}

void UnitBuilder::copyBody(Symbol &S) {
  auto &Source = cast<Function>(*S.Definition);
  auto &F = cast<Function>(globalFor(S, Source));
  Origins[&F] = Source.getParent();
  for (auto [From, To] : zip(Source.args(), F.args()))
    Copies[&From] = &To;
  SmallVector<ReturnInst *> Returns;
  CloneFunctionBodyInto(F, Source, Copies, ShareMetadata, Returns, "", nullptr, nullptr, this);
  if (Source.hasPersonalityFn())
    F.setPersonalityFn(MapValue(Source.getPersonalityFn(), Copies, ShareMetadata, nullptr, this));
  F.copyMetadata(&Source, 0);
  if (!MayHoldUserCode.contains(&S))
    stripDebugInfo(F);
  if (DISubprogram *Description = F.getSubprogram())
    CompileUnits.insert(Description->getUnit());
  if (Plan.Roles.lookup(&S) == Role::Define && (S.Entry == S.LinkName || Plan.IsTiered)) {
    // Room for the executor to write a jump, and the address that it jumps to.
    F.addFnAttr("patchable-function-entry", "6");
    F.addFnAttr("patchable-function-prefix", "16");
  }
}

void UnitBuilder::copyInitialiser(Symbol &S) {
  auto &Source = cast<GlobalVariable>(*S.Definition);
  auto &V = cast<GlobalVariable>(globalFor(S, Source));
  uint64_t Size = M.getDataLayout().getTypeAllocSize(V.getValueType());
  bool IsZero = Source.getInitializer()->isNullValue();
  bool IsGuarded = needsGuardedRoom(Source, Policy.Checks);
  Constant *First = MapValue(Source.getInitializer(), Copies, ShareMetadata, nullptr, this);
  if (!V.hasExternalLinkage() || V.isThreadLocal() ||
      !(IsGuarded || (IsZero && Size >= Policy.StorageLimit)))
    return V.setInitializer(First);
  std::string Image = IsZero ? "" : Code.linkName(S.LinkName + ".first");
  if (!IsZero)
    new GlobalVariable(M, V.getValueType(), true, GlobalValue::ExternalLinkage, First, Image);
  if (V.isConstant()) {
    V.setInitializer(First);
    V.setLinkage(GlobalValue::AvailableExternallyLinkage);
  }
  Built.Storage.push_back({S.LinkName, Size, M.getDataLayout().getPreferredAlign(&Source).value(),
                           Image, IsGuarded, V.isConstant()});
}

/// A function has one address for life, wherever its current body is.
void UnitBuilder::useEntry(const Symbol &S, Function &F) {
  if (S.Entry.empty() || (S.Entry == F.getName() && !F.hasLocalLinkage()))
    return;
  if (S.Entry == F.getName())
    F.setName(S.Entry + ".copy");
  auto *Entry = Function::Create(F.getFunctionType(), GlobalValue::ExternalLinkage, S.Entry, M);
  F.replaceUsesWithIf(Entry, [](Use &U) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    return !Call || !Call->isCallee(&U);
  });
}

} // namespace

Unit buildUnit(IRStore &Code, const LinkPolicy &Policy, const LinkPlan &Plan) {
  return UnitBuilder(Code, Policy, Plan).build();
}

} // namespace livecxx
