#include "Dependants.h"

#include "Emitter.h"
#include "Frontend.h"
#include "Prelude.h"
#include "Specialisations.h"
#include "Uses.h"

using namespace clang;

namespace livecxx {
namespace {

bool isFoundByArguments(const Entity *E) {
  return !E->Live && E->Decl && (isSpecialisation(E->Decl) || E->Decl->getAsFunction());
}

/// The user's template that `Instance` is of, or is a member of.
Entity *templateOf(const Catalog &Definitions, const FunctionDecl *Instance) {
  for (const DeclContext *Scope = Instance->getTemplateInstantiationPattern();
       Scope && !Scope->isFileContext(); Scope = Scope->getParent())
    if (const TemplateDecl *Template = cast<Decl>(Scope)->getDescribedTemplate())
      if (Entity *E = Definitions.entityOf(Template))
        return E;
  return nullptr;
}

/// A lambda's body belongs to its function, and a deduced type may be declared in the old body.
bool canInstantiateAgain(const FunctionDecl *Instance) {
  const TagDecl *Result = Instance->getReturnType()->getAsTagDecl();
  return Instance->doesThisDeclarationHaveABody() && Instance->isTemplateInstantiation() &&
         !Instance->getParentFunctionOrMethod() && !(Result && Result->getParentFunctionOrMethod());
}

} // namespace

void Dependants::refresh(Cell &C) {
  auto Retired = llvm::to_vector(llvm::make_filter_range(C.Retired, isFoundByArguments));
  if (Retired.empty())
    return;
  survey();
  const Mend Failed{Mend::KeepInstances, 0};
  llvm::SetVector<FunctionDecl *> Outdated;
  for (Entity *Old : Retired)
    for (FunctionDecl *Instance : ByUsed.lookup(Old)) {
      Entity *Template = templateOf(F.catalog(), Instance);
      if (Template && !Template->Live)
        continue;
      if (!llvm::is_contained(C.Mends, Failed) && canInstantiateAgain(Instance))
        Outdated.insert(Instance);
      else
        Catalog::addUse(Template ? *Template : F.catalog().instanceOf(Instance), *Old);
    }

  for (FunctionDecl *Instance : Outdated)
    clearBody(F, C, Instance);
  for (FunctionDecl *Instance : Outdated)
    F.sema().InstantiateFunctionDefinition(Instance->getPointOfInstantiation(), Instance);
  finishInstantiations(F.sema());
  if (F.sema().getDiagnostics().hasErrorOccurred())
    C.mend(Failed);
}

/// Few cells need this, so none pays for it until one does.
void Dependants::survey() {
  for (FunctionDecl *Instance : F.emitter().takeInstances())
    forEachUseInBody(F.catalog(), Instance, [&](Entity &Used) { ByUsed[&Used].insert(Instance); });
}

} // namespace livecxx
