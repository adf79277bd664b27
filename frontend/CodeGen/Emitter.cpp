#include "CodeGen/Emitter.h"

#include "Basic/DeclTraits.h"
#include "CodeGen/Checks.h"
#include "CodeGen/IRStore.h"
#include "CodeGen/LibraryInterop.h"
#include "CodeGen/MainCalls.h"

#include "clang/Sema/MultiplexExternalSemaSource.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace livecxx {
namespace {

/// Answers, beside the PCH, which definitions are elsewhere. Otherwise each module would get every
/// inline function that it reaches again, and fresh copies of `static` variables.
class ExternalDefinitions : public MultiplexExternalSemaSource {
public:
  using Predicate = std::function<bool(const Decl *)>;

  ExternalDefinitions(ExternalSemaSource *PCH, Predicate IsElsewhere)
      : MultiplexExternalSemaSource(PCH, llvm::makeIntrusiveRefCnt<ExternalSemaSource>()),
        IsElsewhere(std::move(IsElsewhere)) {}

  ExtKind hasExternalDefinitions(const Decl *D) override {
    return IsElsewhere(D) ? EK_Always : EK_ReplyHazy;
  }

private:
  Predicate IsElsewhere;
};

/// Of a function that is elsewhere, CodeGen still emits a body to inline, unless it is noinline.
void addImplicitNoInline(const FunctionDecl *F) {
  if (!F->hasAttr<NoInlineAttr>())
    for (FunctionDecl *Redeclaration : F->redecls())
      if (!isHidden(Redeclaration))
        Redeclaration->addAttr(NoInlineAttr::CreateImplicit(F->getASTContext()));
}

bool isNothrow(const FunctionDecl *F) {
  auto *Prototype = F->getType()->getAs<FunctionProtoType>();
  return Prototype && Prototype->isNothrow();
}

bool isInstance(const DeclaratorDecl *D) {
  auto *F = dyn_cast<FunctionDecl>(D);
  return isTemplateInstantiation(F ? F->getTemplateSpecializationKind()
                                   : cast<VarDecl>(D)->getTemplateSpecializationKind());
}

void dropImplicitNoInline(Decl *D) {
  for (Decl *Redeclaration : D->redecls())
    if (auto *A = Redeclaration->getAttr<NoInlineAttr>(); A && A->isImplicit())
      Redeclaration->dropAttr<NoInlineAttr>();
}

/// CodeGen refuses an alias or an ifunc whose target is only declared. This makes it look defined.
void pretendDefined(llvm::GlobalObject &G) {
  if (auto *F = dyn_cast<llvm::Function>(&G))
    llvm::IRBuilder<>(llvm::BasicBlock::Create(F->getContext(), "", F)).CreateUnreachable();
  else
    cast<llvm::GlobalVariable>(G).setInitializer(llvm::PoisonValue::get(G.getValueType()));
}

/// CodeGen declares a resolver that is in another module as returning nothing, and then objects.
llvm::Constant *asResolver(llvm::Constant *Resolver) {
  auto *F = dyn_cast<llvm::Function>(Resolver);
  if (!F || !F->isDeclaration() || F->getReturnType()->isPointerTy())
    return Resolver;
  auto *Typed = llvm::Function::Create(llvm::FunctionType::get(F->getType(), false),
                                       F->getLinkage(), "", F->getParent());
  Typed->takeName(F);
  F->replaceAllUsesWith(Typed);
  F->eraseFromParent();
  return Typed;
}

void stopPretending(llvm::GlobalObject &G) {
  if (auto *F = dyn_cast<llvm::Function>(&G))
    F->deleteBody();
  else
    cast<llvm::GlobalVariable>(G).setInitializer(nullptr);
}

} // namespace

SmallVector<GlobalDecl, 3> variantsOf(const DeclaratorDecl *D) {
  if (auto *C = dyn_cast<CXXConstructorDecl>(D))
    return {{C, Ctor_Complete}, {C, Ctor_Base}};
  if (auto *Destructor = dyn_cast<CXXDestructorDecl>(D)) {
    SmallVector<GlobalDecl, 3> All{{Destructor, Dtor_Complete}, {Destructor, Dtor_Base}};
    if (Destructor->isVirtual())
      All.emplace_back(Destructor, Dtor_Deleting);
    return All;
  }
  if (auto *F = dyn_cast<FunctionDecl>(D))
    return {GlobalDecl(F)};
  return {GlobalDecl(cast<VarDecl>(D))};
}

Emitter::Emitter(CompilerInstance &Compiler, PrebuiltInstances Prebuilt)
    : Compiler(Compiler), Prebuilt(std::move(Prebuilt)),
      Generator(CreateLLVMCodeGen(Compiler, "cell", IRContext)) {}

void Emitter::attach(ASTContext &Context) {
  auto *PCH = cast<ExternalSemaSource>(Context.getExternalSource());
  Context.setExternalSource(llvm::makeIntrusiveRefCnt<ExternalDefinitions>(
      PCH, [this](const Decl *D) { return isElsewhere(D); }));
}

std::unique_ptr<llvm::Module> Emitter::emit(ArrayRef<GlobalDecl> Forced) {
  LIVECXX_ASSERT(!Emitting, "CodeGen is not re-entrant");
  SmallVector<GlobalDecl> Wanted(Forced);
  takeArrivals(Wanted);

  // With this, CodeGen remembers what it has emitted, so that later modules can emit it again.
  // The parser must not see it: it would take over top-level statements, and chain a new
  // translation unit for each cell.
  LangOptions &Language = Compiler.getLangOpts();
  Language.IncrementalExtensions = true;
  llvm::SaveAndRestore Direct(Emitting, true);
  for (auto &Callback : std::exchange(Held, {}))
    Callback();
  if (Prebuilt.empty())
    for (FunctionDecl *F : CalledPrebuilt.takeVector()) {
      Generator->HandleTopLevelDecl(DeclGroupRef(F));
      llvm::append_range(Wanted, variantsOf(F));
    }
  Generator->HandleTopLevelDecl({}); // Flushes the inline member functions.
  for (GlobalDecl D : Wanted)
    Generator->GetAddrOfGlobal(D, /*isForDefinition=*/false);
  std::unique_ptr<llvm::Module> M = cut();
  Language.IncrementalExtensions = false;

  if (M)
    for (llvm::GlobalObject &G : M->global_objects())
      review(G);
  return M;
}

void Emitter::forgetNames() { cut(); }

std::unique_ptr<llvm::Module> Emitter::cut() {
  SmallVector<llvm::GlobalObject *> Targets;
  auto Supply = [&](llvm::Constant *Target) {
    auto *G = dyn_cast_or_null<llvm::GlobalObject>(Target);
    const Decl *D = G && G->isDeclaration() ? declarationOf(G->getName()) : nullptr;
    if (D && Stored.contains(D->getCanonicalDecl()))
      pretendDefined(*Targets.emplace_back(G));
  };
  for (llvm::GlobalAlias &Alias : Generator->GetModule()->aliases())
    Supply(Alias.getAliasee());
  for (llvm::GlobalIFunc &Indirect : Generator->GetModule()->ifuncs())
    Supply(asResolver(Indirect.getResolver()));

  Generator->HandleTranslationUnit(Compiler.getASTContext());
  std::unique_ptr<llvm::Module> M = Generator->ReleaseModule();
  if (!M)
    return nullptr;
  for (llvm::GlobalObject *G : Targets)
    stopPretending(*G);
  Generator->StartModule("cell", IRContext);
  return M;
}

/// A late `inline`, `static` or template definition is emitted only where it is used, and the
/// module that uses it has gone by. This finds those that have arrived.
void Emitter::takeArrivals(SmallVectorImpl<GlobalDecl> &Forced) {
  Sema &S = Compiler.getSema();
  Awaited.remove_if([&](DeclaratorDecl *D) {
    const DeclaratorDecl *Definition;
    if (auto *F = dyn_cast<FunctionDecl>(D)) {
      if (F->isImplicitlyInstantiable())
        S.InstantiateFunctionDefinition(F->getPointOfInstantiation(), F, /*Recursive=*/true);
      Definition = F->getDefinition();
    } else {
      auto *V = cast<VarDecl>(D);
      if (V->getTemplateSpecializationKind() == TSK_ImplicitInstantiation)
        S.InstantiateVariableDefinition(V->getPointOfInstantiation(), V, /*Recursive=*/true);
      Definition = V->getDefinition();
    }
    if (Definition)
      llvm::append_range(Forced, variantsOf(Definition));
    return Definition != nullptr;
  });
}

void Emitter::review(llvm::GlobalObject &G) {
  auto *D = dyn_cast_or_null<DeclaratorDecl>(const_cast<Decl *>(declarationOf(G.getName())));
  if (!D)
    return;
  auto *F = dyn_cast<FunctionDecl>(D);
  keepName(G, D);
  if (F && F->isMain())
    routeCallsOfMain(cast<llvm::Function>(G));
  if (G.isDeclaration()) {
    if (isInUserCode(D) && !(F ? F->isDefined() : cast<VarDecl>(D)->getDefinition() != nullptr))
      Awaited.insert(D);
    return;
  }
  if (auto *Body = dyn_cast<llvm::Function>(&G); Body && !isInUserCode(D)) {
    Body->addFnAttr(LibraryAttribute);
    trustLibraryFunction(*Body);
  }
  if (auto *V = dyn_cast<llvm::GlobalVariable>(&G);
      V && holdsArray(D->getType()) && isInUserCode(D))
    V->addAttribute(ArrayAttribute);
  if (auto *V = dyn_cast<llvm::GlobalVariable>(&G); V && !isInCell(D))
    markIfShared(*V);
  // See defineAsZero() in Parse/RunTimeInitialisers.h.
  if (auto *V = dyn_cast<llvm::GlobalVariable>(&G);
      V && isa<llvm::UndefValue>(V->getInitializer())) {
    V->setInitializer(llvm::Constant::getNullValue(V->getValueType()));
    V->setConstant(false);
  }
  // What is `static` in C, or has a lambda's type, is internal and yet has its plain name. Later
  // cells use that.
  if (G.hasLocalLinkage() && !G.getName().starts_with("_Z"))
    G.setLinkage(llvm::GlobalValue::ExternalLinkage);
  // One symbol of a function may be defined while another is not.
  auto IsDefined = [&](GlobalDecl Variant) {
    const llvm::GlobalValue *Other = G.getParent()->getNamedValue(symbolOf(Variant));
    return Other && !Other->isDeclaration();
  };
  if (F && (F->isMultiVersion() || (isa<CXXConstructorDecl, CXXDestructorDecl>(F) &&
                                    !llvm::all_of(variantsOf(F), IsDefined))))
    return;
  // The user's `extern template` is yet to be defined.
  if (G.hasAvailableExternallyLinkage() && isInUserCode(D))
    return;
  Stored.insert(D->getCanonicalDecl());
  if (F)
    addImplicitNoInline(F);
}

/// The symbol of `call<f>` would change with the tag of `f`, when that is defined again.
void Emitter::keepName(llvm::GlobalObject &G, const DeclaratorDecl *D) {
  if (!isInstance(D) || (G.isDeclaration() && !Stored.contains(D->getCanonicalDecl())))
    return;
  SmallVector<GlobalDecl, 3> Variants = variantsOf(cast<DeclaratorDecl>(D->getCanonicalDecl()));
  if (Variants.size() > 1)
    llvm::erase_if(Variants, [&](GlobalDecl Each) { return symbolOf(Each) != G.getName(); });
  if (Variants.empty())
    return;
  if (!G.isDeclaration())
    InstanceNames[Variants.front()] = G.getName();
  else if (auto Known = InstanceNames.find(Variants.front()); Known != InstanceNames.end())
    G.setName(Known->second);
}

bool Emitter::isElsewhere(const Decl *D) {
  if (Stored.contains(D->getCanonicalDecl()))
    return true;
  auto *F = dyn_cast<FunctionDecl>(D);
  if (!Emitting || !F || !F->isReferenced() || isInUserCode(F))
    return false;
  auto IsPrebuilt = [&](GlobalDecl Variant) { return Prebuilt.contains(symbolOf(Variant)); };
  if (!llvm::all_of(variantsOf(F), IsPrebuilt))
    return false;
  addImplicitNoInline(F);
  CalledPrebuilt.insert(const_cast<FunctionDecl *>(F));
  return true;
}

void Emitter::definitionWithdrawn(Decl *D) {
  if (Stored.erase(D->getCanonicalDecl()))
    dropImplicitNoInline(D);
}

void Emitter::hold(llvm::unique_function<void()> Callback) {
  // CodeGen itself loads declarations from the PCH, and needs to hear of those at once.
  if (Emitting)
    Callback();
  else
    Held.push_back(std::move(Callback));
}

template <class Callback, class... Arguments>
void Emitter::pass(Callback Member, Arguments... Values) {
  hold([=, this] { (*Generator.*Member)(Values...); });
}

void Emitter::Initialize(ASTContext &Context) {
  Generator->Initialize(Context);
  Mangler.reset(Context.createMangleContext());
}

bool Emitter::HandleTopLevelDecl(DeclGroupRef Group) {
  for (Decl *D : Group)
    Prebuilt.review(D);
  hold([=, this] {
    for (Decl *D : Group)
      mark(D);
    emitTopLevel(Group);
  });
  return true;
}

/// CodeGen notices when a body cannot throw, and then gives its callers no handlers. But the next
/// definition may throw. So each that can be replaced is emitted at once, and that finding erased.
void Emitter::emitTopLevel(DeclGroupRef Group) {
  SmallVector<FunctionDecl *> Replaceable;
  for (Decl *Written : Group)
    if (isInUserCode(Written))
      forEachDeclared(Written, [&](NamedDecl *D) {
        auto *F = dyn_cast<FunctionDecl>(D);
        if (F && F->doesThisDeclarationHaveABody() && isFollowable(F) &&
            !F->isTemplateInstantiation() && !isNothrow(F))
          Replaceable.push_back(F);
      });
  ASTContext &Context = Compiler.getASTContext();
  for (FunctionDecl *F : Replaceable) {
    F->addAttr(UsedAttr::CreateImplicit(Context));
    // With OpenMP on, CodeGen puts off every function that is not marked so.
    F->addAttr(OMPDeclareTargetDeclAttr::CreateImplicit(
        Context, OMPDeclareTargetDeclAttr::MT_To, OMPDeclareTargetDeclAttr::DT_Any,
        /*IndirectExpr=*/nullptr, /*Indirect=*/false, /*Level=*/-1));
  }
  Generator->HandleTopLevelDecl(Group);
  for (FunctionDecl *F : Replaceable) {
    F->dropAttrs<UsedAttr, OMPDeclareTargetDeclAttr>();
    for (GlobalDecl Variant : variantsOf(F))
      if (llvm::Function *Body = Generator->GetModule()->getFunction(symbolOf(Variant)))
        Body->removeFnAttr(llvm::Attribute::NoUnwind);
  }
}

void Emitter::HandleInlineFunctionDefinition(FunctionDecl *D) {
  hold([=, this] { mark(D); });
  pass(&ASTConsumer::HandleInlineFunctionDefinition, D);
}
void Emitter::HandleInterestingDecl(DeclGroupRef D) {
  pass(&ASTConsumer::HandleInterestingDecl, D);
}
void Emitter::HandleTagDeclDefinition(TagDecl *D) {
  if (isInCell(D) && !D->isTemplated() && D->getIdentifier() && !D->getParentFunctionOrMethod())
    hold([=, this] {
      std::string Name;
      llvm::raw_string_ostream Out(Name);
      Mangler->mangleCXXRTTIName(D->getASTContext().getCanonicalTagType(D), Out);
      OwnTypeNames.insert(Name);
    });
  pass(&ASTConsumer::HandleTagDeclDefinition, D);
}
void Emitter::HandleTagDeclRequiredDefinition(const TagDecl *D) {
  pass(&ASTConsumer::HandleTagDeclRequiredDefinition, D);
}
void Emitter::HandleCXXImplicitFunctionInstantiation(FunctionDecl *D) {
  pass(&ASTConsumer::HandleCXXImplicitFunctionInstantiation, D);
}
void Emitter::HandleTopLevelDeclInObjCContainer(DeclGroupRef D) {
  pass(&ASTConsumer::HandleTopLevelDeclInObjCContainer, D);
}
void Emitter::HandleImplicitImportDecl(ImportDecl *D) {
  pass(&ASTConsumer::HandleImplicitImportDecl, D);
}
void Emitter::CompleteTentativeDefinition(VarDecl *D) {
  pass(&ASTConsumer::CompleteTentativeDefinition, D);
}
void Emitter::CompleteExternalDeclaration(DeclaratorDecl *D) {
  pass(&ASTConsumer::CompleteExternalDeclaration, D);
}
void Emitter::AssignInheritanceModel(CXXRecordDecl *D) {
  pass(&ASTConsumer::AssignInheritanceModel, D);
}
void Emitter::HandleCXXStaticMemberVarInstantiation(VarDecl *D) {
  pass(&ASTConsumer::HandleCXXStaticMemberVarInstantiation, D);
}
void Emitter::HandleOpenACCRoutineReference(const FunctionDecl *F, const OpenACCRoutineDecl *D) {
  pass(&ASTConsumer::HandleOpenACCRoutineReference, F, D);
}
void Emitter::HandleVTable(CXXRecordDecl *D) { pass(&ASTConsumer::HandleVTable, D); }

} // namespace livecxx
