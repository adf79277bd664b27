#include "Redefine/LaterOverloads.h"

#include "clang/Sema/EnterExpressionEvaluationContext.h"
#include "clang/Sema/Overload.h"
#include "llvm/ADT/SmallSet.h"

using namespace clang;

namespace livecxx {
namespace {

/// Stops at the first call that would change.
class CallFinder : public DynamicRecursiveASTVisitor {
public:
  CallFinder(Sema &S, Catalog &Definitions, SourceLocation Since)
      : S(S), Definitions(Definitions), Since(Since) {}

  bool VisitCallExpr(CallExpr *Call) override {
    Expr *Callee = Call->getCallee()->IgnoreParenImpCasts();
    if (auto *Open = dyn_cast<UnresolvedLookupExpr>(Callee))
      return newcomers(Open->getName()).empty();
    auto *Bound = dyn_cast<DeclRefExpr>(Callee);
    auto *Chosen = Bound ? dyn_cast<FunctionDecl>(Bound->getDecl()) : nullptr;
    if (!Chosen || isa<CXXMethodDecl>(Chosen) || Call->isTypeDependent())
      return true;
    SmallVector<NamedDecl *> Rivals = newcomers(Chosen->getDeclName());
    return Rivals.empty() || isStillBest(Call, Chosen, Rivals);
  }

private:
  SmallVector<NamedDecl *> newcomers(DeclarationName Name) {
    SmallVector<NamedDecl *> Found;
    if (!Name.isIdentifier())
      return Found;
    const SourceManager &SM = S.getSourceManager();
    for (Entity *E : Definitions.named(Name))
      if (E->Decl->getAsFunction() && !E->Decl->isCXXClassMember() &&
          Since <= SM.getFileLoc(E->Decl->getCanonicalDecl()->getLocation()) &&
          isInUserCode(E->Decl->getCanonicalDecl()))
        Found.push_back(E->Decl);
    return Found;
  }

  bool isStillBest(CallExpr *Call, FunctionDecl *Chosen, ArrayRef<NamedDecl *> Rivals) {
    SmallVector<Expr *> Arguments;
    for (Expr *Argument : Call->arguments())
      if (!Argument->isDefaultArgument())
        Arguments.push_back(Argument->IgnoreUnlessSpelledInSource());
    UnresolvedSet<4> Functions;
    Functions.addDecl(Chosen);
    for (NamedDecl *Rival : Rivals)
      Functions.addDecl(Rival);
    OverloadCandidateSet Candidates(Call->getExprLoc(), OverloadCandidateSet::CSK_Normal);
    S.AddFunctionCandidates(Functions, Arguments, Candidates);
    OverloadCandidateSet::iterator Best;
    return Candidates.BestViableFunction(S, Call->getExprLoc(), Best) == OR_Success &&
           Best->Function == Chosen;
  }

  Sema &S;
  Catalog &Definitions;
  SourceLocation Since;
};

/// The user's classes and enums that a type or a list of template arguments is built from.
class TagFinder : public DynamicRecursiveASTVisitor {
public:
  bool VisitTagType(TagType *T) override {
    if (isInUserCode(T->getDecl()))
      Found.insert(T->getDecl()->getCanonicalDecl());
    if (auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(T->getDecl()))
      TraverseTemplateArguments(Instance->getTemplateArgs().asArray());
    return true;
  }
  bool VisitTemplateSpecializationType(TemplateSpecializationType *T) override {
    if (TemplateDecl *Template = T->getTemplateName().getAsTemplateDecl();
        Template && Template->getTemplatedDecl() && isInUserCode(Template))
      Found.insert(Template->getTemplatedDecl()->getCanonicalDecl());
    return true;
  }

  llvm::SmallPtrSet<const Decl *, 4> Found;
};

/// What a template leaves open until it is instantiated, and the instances that it has.
class TemplateSurvey : public DynamicRecursiveASTVisitor {
public:
  struct Instance {
    SourceLocation Made;
    ArrayRef<TemplateArgument> Arguments;
  };

  bool VisitUnaryOperator(UnaryOperator *E) override {
    return open(E, UnaryOperator::getOverloadedOperator(E->getOpcode()));
  }
  bool VisitBinaryOperator(BinaryOperator *E) override {
    return open(E, BinaryOperator::getOverloadedOperator(E->getOpcode()));
  }
  bool VisitCXXOperatorCallExpr(CXXOperatorCallExpr *E) override {
    return open(E, E->getOperator());
  }
  bool VisitRequiresExpr(RequiresExpr *) override { return AsksAboutTypes = true; }
  bool VisitConceptReference(ConceptReference *) override { return AsksAboutTypes = true; }
  bool VisitDecltypeType(DecltypeType *) override { return AsksAboutTypes = true; }
  bool VisitIfStmt(IfStmt *If) override {
    AsksAboutTypes |= If->isConstexpr();
    return true;
  }
  bool VisitFunctionTemplateDecl(FunctionTemplateDecl *D) override {
    for (FunctionDecl *F : D->specializations())
      Instances.push_back(
          {F->getPointOfInstantiation(), F->getTemplateSpecializationArgs()->asArray()});
    return true;
  }
  bool VisitClassTemplateDecl(ClassTemplateDecl *D) override { return addInstances(D); }
  bool VisitVarTemplateDecl(VarTemplateDecl *D) override { return addInstances(D); }
  bool
  VisitClassTemplatePartialSpecializationDecl(ClassTemplatePartialSpecializationDecl *D) override {
    return addInstances(D->getSpecializedTemplate());
  }

  llvm::SmallSet<OverloadedOperatorKind, 8> Operators;
  bool AsksAboutTypes = false;
  std::vector<Instance> Instances;

private:
  bool open(const Expr *E, OverloadedOperatorKind Operator) {
    if (E->isTypeDependent() && Operator)
      Operators.insert(Operator);
    return true;
  }
  template <class Template> bool addInstances(Template *D) {
    for (auto *Each : D->specializations())
      Instances.push_back({Each->getPointOfInstantiation(), Each->getTemplateArgs().asArray()});
    return true;
  }
};

/// Whether the template of `Survey` would give other results if it were defined after `Later`.
bool changesTemplate(const TemplateSurvey &Survey, const NamedDecl *Later) {
  TagFinder About;
  if (const FunctionDecl *Function = Later->getAsFunction())
    for (const ParmVarDecl *Parameter : Function->parameters())
      About.TraverseType(Parameter->getType().getCanonicalType());
  else if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(Later))
    About.TraverseTemplateArguments(Class->getTemplateArgs().asArray());
  const bool IsNamed = Survey.Operators.contains(Later->getDeclName().getCXXOverloadedOperator());
  // A new instance finds it by its arguments, but only if one is of a type of the user's.
  if (About.Found.empty())
    return IsNamed;
  const SourceManager &SM = Later->getASTContext().getSourceManager();
  auto MissedIt = [&](const TemplateSurvey::Instance &Each) {
    if (Each.Made.isValid() && isInUserCode(SM, Each.Made) &&
        SM.getFileLoc(Each.Made) > SM.getFileLoc(Later->getLocation()))
      return false;
    TagFinder Given;
    Given.TraverseTemplateArguments(Each.Arguments);
    return llvm::any_of(Given.Found, [&](const Decl *Tag) {
      auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(Tag);
      return About.Found.contains(Tag) ||
             (Class &&
              About.Found.contains(
                  Class->getSpecializedTemplate()->getTemplatedDecl()->getCanonicalDecl()));
    });
  };
  return (IsNamed || Survey.AsksAboutTypes) && llvm::any_of(Survey.Instances, MissedIt);
}

/// Whether `Callee` can be called with arguments of the types of the parameters of `Model`.
bool acceptsParametersOf(Sema &S, NamedDecl *Callee, const FunctionDecl *Model) {
  EnterExpressionEvaluationContext Unevaluated(S, Sema::ExpressionEvaluationContext::Unevaluated);
  Sema::SFINAETrap Quiet(S);
  SmallVector<Expr *> Arguments;
  for (const ParmVarDecl *Parameter : Model->parameters()) {
    const QualType T = Parameter->getType();
    Arguments.push_back(new (S.Context)
                            OpaqueValueExpr(Parameter->getLocation(), T.getNonReferenceType(),
                                            T->isRValueReferenceType() ? VK_XValue : VK_LValue));
  }
  UnresolvedSet<1> Functions;
  Functions.addDecl(Callee);
  OverloadCandidateSet Candidates(Model->getLocation(), OverloadCandidateSet::CSK_Normal);
  S.AddFunctionCandidates(Functions, Arguments, Candidates);
  OverloadCandidateSet::iterator Best;
  return Candidates.BestViableFunction(S, Model->getLocation(), Best) == OR_Success;
}

} // namespace

bool meaningWouldChange(Sema &S, Catalog &Definitions, const Item &I) {
  // Locations grow with each cell. The next cell's start stands for all that came later.
  const SourceLocation Since = Definitions.cellStart(I.Cell + 1);
  CallFinder Finder(S, Definitions, Since);
  TemplateSurvey Survey;
  for (Decl *D : I.Decls) {
    if (!Finder.TraverseDecl(D))
      return true;
    Survey.TraverseDecl(D);
  }
  if (Survey.Operators.empty() && Survey.Instances.empty())
    return false;
  for (const Item &Later : llvm::reverse(Definitions.items())) {
    if (Later.Cell <= I.Cell)
      break;
    for (Decl *D :
         Later.IsStatement || Later.Superseded ? ArrayRef<Decl *>() : ArrayRef(Later.Decls)) {
      auto *First = dyn_cast<NamedDecl>(D->getCanonicalDecl());
      if (First && !First->isCXXClassMember() &&
          Since <= S.SourceMgr.getFileLoc(First->getLocation()) && changesTemplate(Survey, First))
        return true;
    }
  }
  return false;
}

bool competesWith(Sema &S, NamedDecl *Old, NamedDecl *New) {
  const FunctionDecl *Before = Old->getAsFunction(), *After = New->getAsFunction();
  if (!Before || !After || Before->isDeleted() || isSpecialisation(Old) || isSpecialisation(New) ||
      Before->getNumParams() < After->getMinRequiredArguments() ||
      Before->getNumParams() > After->getNumParams())
    return false;
  if (!Before->isTemplated())
    return acceptsParametersOf(S, New, Before);
  return !After->isTemplated() && acceptsParametersOf(S, Old, After);
}

} // namespace livecxx
