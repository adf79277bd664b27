#include "Specialisations.h"

#include "Emitter.h"
#include "Frontend.h"
#include "Generations.h"
#include "Internals.h"

#include "clang/Sema/TemplateDeduction.h"

using namespace clang;

namespace livecxx {
namespace {

/// The forgotten classes whose place nothing has taken yet.
std::vector<ClassTemplateSpecializationDecl *> Vacated;
llvm::DenseSet<const Decl *> Renewed;

template <class Template, class Predicate>
void forgetInstancesIf(Frontend &F, Cell &C, Template *Primary, Predicate Applies) {
  for (auto *Instance : llvm::to_vector(Primary->specializations()))
    if (Instance->getSpecializationKind() == TSK_ImplicitInstantiation && Applies(Instance))
      forgetInstance(F, C, Instance);
}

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

NamedDecl *outermostClassOf(Decl *Member) {
  auto *Class = cast<CXXRecordDecl>(Member->getDeclContext());
  if (Class->getDeclContext()->isRecord())
    return outermostClassOf(Class);
  if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(Class))
    return Partial->getSpecializedTemplate();
  if (ClassTemplateDecl *Template = Class->getDescribedClassTemplate())
    return Template;
  return Class;
}

void clearBody(Frontend &F, Cell &C, FunctionDecl *Instance) {
  F.emitter().unmarkStored(Instance);
  Instance->setBody(nullptr);
  C.Successions.push_back({Instance, Instance});
}

bool isSpecialisation(const Decl *D) {
  auto *Function = dyn_cast<FunctionDecl>(D);
  return isa<ClassTemplateSpecializationDecl, VarTemplateSpecializationDecl>(D) ||
         (Function && Function->isFunctionTemplateSpecialization());
}

void forgetSpecialisation(Frontend &F, Cell &C, NamedDecl *D) {
  auto ComesFromIt = [&](auto *Instance) {
    auto From = Instance->getSpecializedTemplateOrPartial();
    using Partial = std::remove_pointer_t<decltype(From.getAddrOfPtr1())>;
    return !isa<Partial>(From) &&
           declaresSameEntity(Instance->getTemplateInstantiationPattern(), D);
  };
  if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(D))
    forgetInstancesIf(F, C, Partial->getSpecializedTemplate(), ComesFromIt);
  else if (auto *Partial = dyn_cast<VarTemplatePartialSpecializationDecl>(D))
    forgetInstancesIf(F, C, Partial->getSpecializedTemplate(), ComesFromIt);
  else if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
    Vacated.push_back(Class);
  internals::removeSpecialisation(D);

  // It may be the base case of a recursion. A class with no data has no objects to lose.
  auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D);
  if (Class && Class->isExplicitSpecialization() && isInUserCode(Class->getSpecializedTemplate()))
    forgetInstancesIf(F, C, Class->getSpecializedTemplate(), [](auto *Instance) {
      return Instance->hasDefinition() && Instance->isEmpty();
    });
  auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D);
  if (Variable && Variable->isExplicitSpecialization() &&
      isInUserCode(Variable->getSpecializedTemplate()))
    forgetInstancesIf(F, C, Variable->getSpecializedTemplate(), std::mem_fn(&VarDecl::isConstexpr));
}

void forgetMatches(Frontend &F, Cell &C, ClassTemplatePartialSpecializationDecl *D) {
  forgetInstancesIf(F, C, D->getSpecializedTemplate(), [&](auto *Instance) {
    sema::TemplateDeductionInfo Info(D->getLocation());
    return F.sema().DeduceTemplateArguments(D, Instance->getTemplateArgs().asArray(), Info) ==
           TemplateDeductionResult::Success;
  });
}

void forgetInstance(Frontend &F, Cell &C, NamedDecl *D) {
  if (auto *Function = dyn_cast<FunctionDecl>(D)) {
    if (auto *Info = Function->getTemplateSpecializationInfo())
      Info->setPointOfInstantiation({});
    else
      Function->getMemberSpecializationInfo()->setPointOfInstantiation({});
    return clearBody(F, C, Function);
  }
  if (!isSpecialisation(D))
    return;
  Entity &E = F.catalog().instanceOf(D);
  E.Live = false;
  C.Retired.push_back(&E);
  forgetSpecialisation(F, C, D);
}

void renewReplacements() {
  llvm::erase_if(Vacated, [](ClassTemplateSpecializationDecl *Old) {
    void *Unused;
    ClassTemplateSpecializationDecl *New =
        Old->getSpecializedTemplate()->findSpecialization(Old->getTemplateArgs().asArray(), Unused);
    if (!New || !New->hasDefinition())
      return false;
    // An instance of a partial specialisation finds its template through that.
    if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl *>(
            New->getSpecializedTemplateOrPartial()))
      New = Partial;
    if (Renewed.insert(New).second)
      renewSpecialisation(New);
    return true;
  });
}

void instantiateAgain(Frontend &F, Cell &C, NamedDecl *Pattern) {
  SourceLocation Loc = Pattern->getLocation();
  forEachMember(
      Pattern->isCXXClassMember() ? outermostClassOf(Pattern) : Pattern, [&](Decl *Member) {
        if (auto *Function = dyn_cast<FunctionDecl>(Member)) {
          if (Function->doesThisDeclarationHaveABody() && Function->isTemplateInstantiation() &&
              declaresSameEntity(Function->getTemplateInstantiationPattern(),
                                 Pattern->getAsFunction())) {
            clearBody(F, C, Function);
            F.sema().InstantiateFunctionDefinition(Loc, Function);
          }
        } else if (auto *Variable = dyn_cast<VarDecl>(Member)) {
          VarDecl *Old = Variable->getDefinition();
          if (Old && Old != Variable && !Variable->isTemplated() &&
              declaresSameEntity(Old->getTemplateInstantiationPattern(), Pattern)) {
            F.emitter().unmarkStored(Old);
            Old->demoteThisDefinitionToDeclaration();
            Old->setInit(nullptr);
            F.sema().InstantiateVariableDefinition(Loc, Variable);
            C.Successions.push_back({Old, Variable});
          }
        }
      });
}

} // namespace livecxx
