#include "Redefine/Specialisations.h"

#include "Basic/AbiTags.h"
#include "Basic/Catalog.h"
#include "Basic/Internals.h"

#include "clang/Sema/TemplateDeduction.h"

using namespace clang;

namespace livecxx {
namespace {

/// Visits the functions and variables in `D`, in its nested classes, and in all their instances.
void forEachMember(Decl *D, llvm::function_ref<void(Decl *)> Visit) {
  auto Descend = [&](auto Range) {
    for (Decl *Inner : llvm::to_vector(Range))
      forEachMember(Inner, Visit);
  };
  if (auto *Template = dyn_cast<ClassTemplateDecl>(D))
    Descend(Template->specializations());
  else if (auto *Template = dyn_cast<FunctionTemplateDecl>(D))
    Descend(Template->specializations());
  else if (auto *Class = dyn_cast<CXXRecordDecl>(D))
    Descend(Class->decls());
  else
    Visit(D);
}

} // namespace

template <class Template, class Predicate>
void Specialisations::forgetInstancesIf(Cell &C, Template *Primary, Predicate Applies) {
  for (auto *Instance : llvm::to_vector(Primary->specializations()))
    if (Instance->getSpecializationKind() == TSK_ImplicitInstantiation && Applies(Instance))
      forgetInstance(C, Instance);
}

void Specialisations::clearBody(Cell &C, FunctionDecl *Instance) {
  Listener.definitionWithdrawn(Instance);
  Instance->setBody(nullptr);
  C.Successions.push_back({Instance, Instance});
}

void Specialisations::forget(Cell &C, NamedDecl *D) {
  auto ComesFromIt = [&](auto *Instance) {
    auto From = Instance->getSpecializedTemplateOrPartial();
    using Partial = std::remove_pointer_t<decltype(From.getAddrOfPtr1())>;
    return !isa<Partial>(From) &&
           declaresSameEntity(Instance->getTemplateInstantiationPattern(), D);
  };
  if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(D))
    forgetInstancesIf(C, Partial->getSpecializedTemplate(), ComesFromIt);
  else if (auto *Partial = dyn_cast<VarTemplatePartialSpecializationDecl>(D))
    forgetInstancesIf(C, Partial->getSpecializedTemplate(), ComesFromIt);
  else if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
    Vacated.push_back(Class);
  internals::removeSpecialisation(D);

  // It may be the base case of a recursion. A class with no data has no objects to lose.
  auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D);
  if (Class && Class->isExplicitSpecialization() && isInUserCode(Class->getSpecializedTemplate()))
    forgetInstancesIf(C, Class->getSpecializedTemplate(), [](auto *Instance) {
      return Instance->hasDefinition() && Instance->isEmpty();
    });
  auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D);
  if (Variable && Variable->isExplicitSpecialization() &&
      isInUserCode(Variable->getSpecializedTemplate()))
    forgetInstancesIf(C, Variable->getSpecializedTemplate(), std::mem_fn(&VarDecl::isConstexpr));
}

void Specialisations::forgetMatches(Cell &C, ClassTemplatePartialSpecializationDecl *D) {
  forgetInstancesIf(C, D->getSpecializedTemplate(), [&](auto *Instance) {
    sema::TemplateDeductionInfo Info(D->getLocation());
    return S.DeduceTemplateArguments(D, Instance->getTemplateArgs().asArray(), Info) ==
           TemplateDeductionResult::Success;
  });
}

void Specialisations::forgetInstances(Cell &C, ClassTemplateDecl *Template) {
  forgetInstancesIf(C, Template, [](auto *) { return true; });
}

void Specialisations::forgetInstance(Cell &C, NamedDecl *D) {
  if (auto *Function = dyn_cast<FunctionDecl>(D)) {
    if (auto *Info = Function->getTemplateSpecializationInfo())
      Info->setPointOfInstantiation({});
    else
      Function->getMemberSpecializationInfo()->setPointOfInstantiation({});
    return clearBody(C, Function);
  }
  if (!isSpecialisation(D))
    return;
  Entity &E = Definitions.instanceOf(D);
  E.Live = false;
  C.Retired.push_back(&E);
  forget(C, D);
}

void Specialisations::renewReplacements() {
  llvm::erase_if(Vacated, [&](ClassTemplateSpecializationDecl *Old) {
    void *Unused;
    ClassTemplateSpecializationDecl *New =
        Old->getSpecializedTemplate()->findSpecialization(Old->getTemplateArgs().asArray(), Unused);
    if (!New || !New->hasDefinition())
      return false;
    // An instance of a partial specialisation finds its template through that.
    if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl *>(
            New->getSpecializedTemplateOrPartial()))
      New = Partial;
    Tags.renewSpecialisation(New);
    return true;
  });
}

void Specialisations::instantiateAgain(Cell &C, NamedDecl *Pattern) {
  SourceLocation Loc = Pattern->getLocation();
  forEachMember(
      Pattern->isCXXClassMember() ? outermostClassOf(Pattern) : Pattern, [&](Decl *Member) {
        if (auto *Function = dyn_cast<FunctionDecl>(Member)) {
          if (Function->doesThisDeclarationHaveABody() && Function->isTemplateInstantiation() &&
              declaresSameEntity(Function->getTemplateInstantiationPattern(),
                                 Pattern->getAsFunction())) {
            clearBody(C, Function);
            S.InstantiateFunctionDefinition(Loc, Function);
          }
        } else if (auto *Variable = dyn_cast<VarDecl>(Member)) {
          VarDecl *Old = Variable->getDefinition();
          if (Old && Old != Variable && !Variable->isTemplated() &&
              declaresSameEntity(Old->getTemplateInstantiationPattern(), Pattern)) {
            Listener.definitionWithdrawn(Old);
            Old->demoteThisDefinitionToDeclaration();
            Old->setInit(nullptr);
            S.InstantiateVariableDefinition(Loc, Variable);
            C.Successions.push_back({Old, Variable});
          }
        }
      });
}

void finishInstantiations(Sema &S) {
  do
    S.PerformPendingInstantiations();
  while (S.DefineUsedVTables());
  S.PerformPendingInstantiations();
}

} // namespace livecxx
