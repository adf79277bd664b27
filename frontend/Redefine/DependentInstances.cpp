#include "Redefine/DependentInstances.h"

#include "Redefine/Specialisations.h"
#include "Redefine/Uses.h"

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

void DependentInstances::refresh(Cell &C) {
  auto Retired = llvm::to_vector(llvm::make_filter_range(C.Retired, isFoundByArguments));
  if (Retired.empty())
    return;
  survey();
  const Fixup Failed{Fixup::KeepInstances, 0};
  llvm::SetVector<FunctionDecl *> Outdated;
  for (Entity *Old : Retired)
    for (FunctionDecl *Instance : ByUsed.lookup(Old)) {
      Entity *Template = templateOf(Definitions, Instance);
      if (Template && !Template->Live)
        continue;
      if (!llvm::is_contained(C.Fixups, Failed) && canInstantiateAgain(Instance))
        Outdated.insert(Instance);
      else
        Catalog::addUse(Template ? *Template : Definitions.instanceOf(Instance), *Old);
    }

  for (FunctionDecl *Instance : Outdated)
    Templates.clearBody(C, Instance);
  for (FunctionDecl *Instance : Outdated)
    S.InstantiateFunctionDefinition(Instance->getPointOfInstantiation(), Instance);
  finishInstantiations(S);
  if (S.getDiagnostics().hasErrorOccurred())
    C.addFixup(Failed);
}

/// Finds what each new instance uses. That is put off until a cell needs it, since few do.
void DependentInstances::survey() {
  for (FunctionDecl *Instance : std::exchange(Unsurveyed, {}))
    forEachUseInBody(Definitions, Instance, [&](Entity &Used) { ByUsed[&Used].insert(Instance); });
}

} // namespace livecxx
