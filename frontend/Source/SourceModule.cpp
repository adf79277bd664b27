#include "Source/SourceModule.h"

#include "Basic/Cell.h"
#include "Basic/DeclTraits.h"
#include "Basic/JSON.h"
#include "Basic/LayoutGraph.h"
#include "CodeGen/LibraryInterop.h"
#include "CodeGen/Lowering.h"
#include "Source/Fingerprint.h"

using namespace llvm;

namespace livecxx {
namespace {

/// Closures are named by counting, so one name may mean another closure after an edit.
bool namesAClosure(StringRef Symbol) {
  return Symbol.contains("$_") || (Symbol.starts_with("_ZZ") && Symbol.contains("Ul"));
}

class Preparer {
public:
  Preparer(Module &M, const SourceFacts &Facts) : M(M), Facts(Facts) {}

  json::Object prepare();

private:
  const clang::ValueDecl *declarationOf(const GlobalValue &G) const {
    return Facts.Declarations.lookup(G.getName());
  }
  bool isLasting(const GlobalValue &G) const;
  json::Array takeInitialisers();
  json::Object describe(GlobalValue &G);
  void addStart(GlobalVariable &V, Fingerprint &Start);
  json::Object describeImports() const;
  void expose(GlobalValue &G) const;

  Module &M;
  const SourceFacts &Facts;
  LayoutGraph Layouts;
  /// What keeps its address when the file is edited: all that a pointer can lead to from outside.
  Fingerprint::Globals Lasting;
  StringMap<Function *> InitialiserOf;
};

json::Object Preparer::prepare() {
  lowerIndirectFunctions(M);
  for (GlobalObject &G : M.global_objects()) {
    // The JIT would bind an inline function or a vtable to the first copy that it ever saw, which
    // may be from before an edit. So each file has its own.
    if (G.hasLinkOnceLinkage() && (isa<Function>(G) || G.getName().starts_with("_ZT")))
      G.setLinkage(GlobalValue::InternalLinkage);
    G.setComdat(nullptr);
    if (G.isThreadLocal() && (G.hasLinkOnceODRLinkage() || G.hasWeakODRLinkage()))
      G.setName(SharedTLSPrefix + G.getName().str());
  }
  if (Function *Main = M.getFunction("main"); Main && !Main->isDeclaration()) {
    Main->deleteBody();
    IRBuilder<>(BasicBlock::Create(M.getContext(), "", Main)).CreateUnreachable();
    Main->setLinkage(GlobalValue::InternalLinkage);
  }
  for (GlobalValue &G : M.global_values())
    if (isLasting(G))
      Lasting.insert(&G);

  json::Array Initialisers = takeInitialisers();
  json::Array Symbols;
  for (GlobalValue *G : Lasting)
    Symbols.push_back(describe(*G));
  json::Object Imports = describeImports();

  for (GlobalValue &G : M.global_values())
    if (Lasting.contains(&G) || (G.isDeclarationForLinker() && !G.getName().starts_with("llvm.")))
      expose(G);
  for (GlobalVariable *V : to_vector(make_pointer_range(M.globals())))
    if (V->isThreadLocal()) {
      const std::string Name = V->getName().str();
      const auto Linkage = V->getLinkage();
      lowerThreadLocal(*V, V->isDeclaration() ? ThreadStorage::OfLibrary
                           : StringRef(Name).starts_with(SharedTLSPrefix)
                               ? ThreadStorage::Shared
                               : ThreadStorage::Emulated);
      if (GlobalValue::isWeakForLinker(Linkage))
        M.getNamedValue(Name)->setLinkage(Linkage);
    }
  return json::Object{{"symbols", std::move(Symbols)},
                      {"classes", Layouts.take()},
                      {"initialisers", std::move(Initialisers)},
                      {"declared_in", std::move(Imports)}};
}

bool Preparer::isLasting(const GlobalValue &G) const {
  if (G.isDeclarationForLinker() || G.hasAppendingLinkage() || G.hasPrivateLinkage())
    return false;
  if (!G.hasLocalLinkage())
    return true;
  if (auto *V = dyn_cast<GlobalVariable>(&G))
    return !(V->isConstant() && V->hasGlobalUnnamedAddr()) && !V->getName().starts_with("_ZT");
  const clang::ValueDecl *D = declarationOf(G);
  auto *F = dyn_cast<Function>(&G);
  return F && D && isInUserCode(D) && F->hasAddressTaken() && !namesAClosure(F->getName());
}

/// Each becomes {symbol, variable?}, in the order to run. One with no variable has a `start`.
json::Array Preparer::takeInitialisers() {
  json::Array All;
  for (const Constructor &Each : takeConstructors(M)) {
    json::Object Out;
    StringRef Variable = Each.Variable ? Each.Variable->getName() : "";
    if (Each.Priority >= FirstPriority)
      Variable = Facts.Ordered[Each.Priority - FirstPriority];
    if (Lasting.contains(M.getNamedValue(Variable))) {
      InitialiserOf[Variable] = Each.Function;
      Out["variable"] = jsonText(Variable);
    } else {
      Fingerprint Start(Lasting);
      Start.addBody(*Each.Function);
      Out["start"] = Start.finish();
      Out["mentions"] = json::Array(
          map_range(Start.Mentioned, [](GlobalValue *G) { return jsonText(G->getName()); }));
    }
    auto *Caller = Function::Create(FunctionType::get(Type::getVoidTy(M.getContext()), false),
                                    GlobalValue::ExternalLinkage,
                                    "__livecxx_initialise." + Twine(All.size()), M);
    Caller->setUWTableKind(UWTableKind::Default);
    IRBuilder<> B(BasicBlock::Create(M.getContext(), "", Caller));
    B.CreateCall(Caller->getFunctionType(), Each.Function);
    B.CreateRetVoid();
    Out["symbol"] = Caller->getName().str();
    All.push_back(std::move(Out));
  }
  return All;
}

json::Object Preparer::describe(GlobalValue &G) {
  const clang::ValueDecl *D = declarationOf(G);
  auto *V = dyn_cast_or_null<GlobalVariable>(G.getAliaseeObject());
  json::Object Out{{"name", jsonText(G.getName())},
                   {"is_function", !V},
                   {"is_local", G.hasLocalLinkage()},
                   {"is_weak", G.isWeakForLinker() && !G.hasCommonLinkage()},
                   {"type", D ? digestOf(spellingOfType(D)) : ""},
                   {"classes", D ? Layouts.add(D) : json::Array()}};
  if (V) {
    Fingerprint Start(Lasting);
    addStart(*V, Start);
    Out["is_constant"] = V->isConstant();
    Out["start"] = Start.finish();
    Out["mentions"] = json::Array(
        map_range(Start.Mentioned, [](GlobalValue *G) { return jsonText(G->getName()); }));
  }
  return Out;
}

/// Adds all that gives `V` its first value.
void Preparer::addStart(GlobalVariable &V, Fingerprint &Start) {
  Start.add(V.getInitializer());
  if (Function *Initialiser = InitialiserOf.lookup(V.getName()))
    Start.addBody(*Initialiser);
  if (Function *OfThreads = V.isThreadLocal() ? M.getFunction("__tls_init") : nullptr)
    Start.addBody(*OfThreads);
  // A guard and its variable start again together, when the code that tests the guard changes.
  StringRef Name = V.getName();
  GlobalValue *Guard = Name.starts_with("_ZGV") ? &V : M.getNamedValue(specialName("GV", Name));
  if (!Guard)
    return;
  SmallVector<User *> Users(Guard->users());
  while (!Users.empty())
    if (User *U = Users.pop_back_val(); auto *I = dyn_cast<Instruction>(U))
      Start.addBody(*I->getFunction());
}

/// For each undefined symbol that the user's code declares, the file that does.
json::Object Preparer::describeImports() const {
  json::Object Files;
  for (const GlobalValue &G : M.global_values())
    if (const clang::ValueDecl *D = G.isDeclarationForLinker() ? declarationOf(G) : nullptr;
        D && !D->isImplicit() && isInUserCode(D->getCanonicalDecl()))
      Files[jsonText(G.getName())] = jsonText(realPathOf(D));
  return Files;
}

/// Has every use of `G` go through its symbol, which the kernel may bind to another version.
void Preparer::expose(GlobalValue &G) const {
  if (G.hasLocalLinkage() || G.hasCommonLinkage())
    G.setLinkage(GlobalValue::ExternalLinkage);
  else if (G.hasLinkOnceLinkage())
    G.setLinkage(GlobalValue::WeakODRLinkage);
  G.setVisibility(GlobalValue::DefaultVisibility);
  G.setDSOLocal(false);
  if (auto *F = dyn_cast_or_null<Function>(G.getAliaseeObject());
      F && !F->isDeclarationForLinker()) {
    F->addFnAttr("patchable-function-entry", "6");
    F->addFnAttr("patchable-function-prefix", "16");
    F->setAlignment(std::max(F->getAlign().valueOrOne(), Align(16)));
  }
}

} // namespace

json::Object prepareSourceModule(Module &M, const SourceFacts &Facts) {
  return Preparer(M, Facts).prepare();
}

} // namespace livecxx
