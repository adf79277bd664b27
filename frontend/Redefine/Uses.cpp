#include "Redefine/Uses.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace livecxx {
namespace {

/// Whether `D` is of the user's template, or of a library's for the user's type, as `std::hash` is.
bool maySpecialise(const ClassTemplateSpecializationDecl *D) {
  ArrayRef<TemplateArgument> Arguments = D->getTemplateArgs().asArray();
  bool OfType = !Arguments.empty() && Arguments[0].getKind() == TemplateArgument::Type;
  const TagDecl *First = OfType ? Arguments[0].getAsType()->getAsTagDecl() : nullptr;
  return isInUserCode(D->getSpecializedTemplate()) || (First && isInUserCode(First));
}

class UseFinder : public DynamicRecursiveASTVisitor {
public:
  UseFinder(Catalog &Definitions, llvm::function_ref<void(Entity &)> Found)
      : Definitions(Definitions), Found(Found) {}

  /// Whether variables count here. They always do in code that can run later.
  bool Variables = true;

  bool TraverseLambdaExpr(LambdaExpr *Lambda) override {
    for (Expr *Init : Lambda->capture_inits())
      TraverseStmt(Init);
    llvm::SaveAndRestore Later(Variables, true);
    return TraverseDecl(Lambda->getCallOperator());
  }
  bool TraverseCXXRecordDecl(CXXRecordDecl *Class) override {
    llvm::SaveAndRestore Later(Variables, true);
    return DynamicRecursiveASTVisitor::TraverseCXXRecordDecl(Class);
  }
  bool TraverseTemplateName(TemplateName Name) override { return note(Name.getAsTemplateDecl()); }

  bool TraverseNestedNameSpecifierLoc(NestedNameSpecifierLoc Scope) override {
    if (Scope && Scope.getNestedNameSpecifier().getKind() == NestedNameSpecifier::Kind::Namespace)
      note(Scope.getNestedNameSpecifier().getAsNamespaceAndPrefix().Namespace);
    return DynamicRecursiveASTVisitor::TraverseNestedNameSpecifierLoc(Scope);
  }
  bool VisitCXXDefaultArgExpr(CXXDefaultArgExpr *E) override {
    auto *Function = dyn_cast<FunctionDecl>(E->getParam()->getDeclContext());
    if (Function && Definitions.entityOf(Function))
      Found(Definitions.instanceOf(
          Function->getFirstDecl()->getParamDecl(E->getParam()->getFunctionScopeIndex())));
    return true;
  }

  // These call functions that their text does not name.
  bool VisitCXXRewrittenBinaryOperator(CXXRewrittenBinaryOperator *E) override {
    auto *Call = dyn_cast<CallExpr>(E->getDecomposedForm().InnerBinOp);
    return note(Call ? Call->getCalleeDecl() : nullptr);
  }
  bool VisitCXXForRangeStmt(CXXForRangeStmt *Loop) override {
    for (DeclStmt *Bound : {Loop->getBeginStmt(), Loop->getEndStmt()})
      if (Bound)
        TraverseStmt(cast<VarDecl>(Bound->getSingleDecl())->getInit());
    return true;
  }

  bool VisitDeclRefExpr(DeclRefExpr *E) override {
    if (Variables || !isa<VarDecl, BindingDecl>(E->getDecl()))
      note(E->getDecl());
    return note(E->getFoundDecl() == E->getDecl() ? nullptr : E->getFoundDecl());
  }
  bool VisitMemberExpr(MemberExpr *E) override { return note(E->getMemberDecl()); }
  bool VisitCXXConstructExpr(CXXConstructExpr *E) override { return note(E->getConstructor()); }
  bool VisitOverloadExpr(OverloadExpr *E) override {
    // Every operator in scope is listed for a dependent operand, and few of them are meant.
    if (E->getName().isIdentifier())
      for (NamedDecl *D : E->decls())
        note(D->getUnderlyingDecl());
    return true;
  }
  bool VisitConceptReference(ConceptReference *R) override { return note(R->getNamedConcept()); }
  bool VisitTagType(TagType *T) override { return note(T->getDecl()); }
  bool VisitTypedefType(TypedefType *T) override { return note(T->getDecl()); }
  bool VisitUsingType(UsingType *T) override { return note(T->getDecl()->getTargetDecl()); }
  bool VisitValueDecl(ValueDecl *D) override { return noteType(D->getType()); }
  bool VisitBaseUsingDecl(BaseUsingDecl *D) override {
    for (UsingShadowDecl *Shadow : D->shadows())
      note(Shadow->getTargetDecl());
    return true;
  }

  bool noteType(QualType T) { return T.isNull() || TraverseType(T.getCanonicalType()); }

  /// Notes `D`, the classes that it is in, and the templates and arguments that they come from.
  bool note(const Decl *D) {
    if (!D || isa<NamespaceDecl, TranslationUnitDecl>(D) || !Seen.insert(D).second)
      return true;
    if (Entity *E = Definitions.entityOf(D))
      Found(*E);
    note(D->getDescribedTemplate());
    if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D)) {
      if (maySpecialise(Class))
        Found(Definitions.instanceOf(Class));
      note(Class->getSpecializedTemplate());
      note(dyn_cast<ClassTemplatePartialSpecializationDecl *>(
          Class->getSpecializedTemplateOrPartial()));
      TraverseTemplateArguments(Class->getTemplateArgs().asArray());
    } else if (auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D)) {
      Found(Definitions.instanceOf(Variable));
      note(Variable->getSpecializedTemplate());
    } else if (auto *Function = dyn_cast<FunctionDecl>(D)) {
      note(Function->getPrimaryTemplate());
    } else if (auto *Shadow = dyn_cast<UsingShadowDecl>(D)) {
      note(Shadow->getIntroducer());
    }
    return note(cast<Decl>(D->getDeclContext()));
  }

private:
  Catalog &Definitions;
  llvm::function_ref<void(Entity &)> Found;
  llvm::SmallPtrSet<const Decl *, 32> Seen;
};

} // namespace

void recordUses(Catalog &Definitions, Entity &User, Decl *D) {
  auto Add = [&](Entity &Used) { Catalog::addUse(User, Used); };
  UseFinder Finder(Definitions, Add);
  if (isa<NamespaceDecl>(D))
    return;
  if (auto *Binding = dyn_cast<BindingDecl>(D)) {
    Finder.note(Binding->getDecomposedDecl());
    Finder.noteType(Binding->getType());
    return;
  }
  // A member depends on its class, and a specialisation on its template.
  Finder.note(D);
  auto *V = dyn_cast<VarDecl>(D);
  if (!V || V->isTemplated() || (isConstant(V) && V->hasConstantInitialization())) {
    Finder.TraverseDecl(D);
    return;
  }
  Finder.TraverseTypeLoc(V->getTypeSourceInfo()->getTypeLoc());
  Finder.noteType(V->getType());
  Finder.Variables = false;
  if (!V->getType()->isArithmeticType())
    Finder.TraverseStmt(V->getInit());
}

void forEachUseInBody(Catalog &Definitions, FunctionDecl *Instance,
                      llvm::function_ref<void(Entity &)> Visit) {
  bool InBody = false;
  auto Found = [&](Entity &Used) {
    if (InBody)
      Visit(Used);
  };
  UseFinder Finder(Definitions, Found);
  Finder.note(Instance);
  Finder.noteType(Instance->getType());
  if (const TemplateArgumentList *Arguments = Instance->getTemplateSpecializationArgs())
    Finder.TraverseTemplateArguments(Arguments->asArray());
  InBody = true;
  if (auto *Constructor = dyn_cast<CXXConstructorDecl>(Instance))
    for (CXXCtorInitializer *Initialiser : Constructor->inits())
      Finder.TraverseStmt(Initialiser->getInit());
  Finder.TraverseStmt(Instance->getBody());
}

SmallVector<VarDecl *> staticsIn(Decl *D) {
  struct Finder : DynamicRecursiveASTVisitor {
    bool VisitVarDecl(VarDecl *V) override {
      const bool IsStatic =
          V->isStaticLocal() || V->isStaticDataMember() || isa<VarTemplateSpecializationDecl>(V);
      if (IsStatic && !V->isTemplated() && V->getDefinition())
        Found.insert(V->getDefinition());
      return true;
    }
    llvm::SmallSetVector<VarDecl *, 4> Found;
  } Statics;
  Statics.ShouldVisitTemplateInstantiations = true;
  // Instances hang from the first declaration of the outermost primary template.
  Decl *Root = D;
  if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(D))
    Root = Partial->getSpecializedTemplate();
  else if (D->isTemplated() && D->getDeclContext()->isRecord())
    Root = outermostClassOf(D);
  Statics.TraverseDecl(isa<TemplateDecl>(Root) ? Root->getCanonicalDecl() : Root);

  const SourceManager &SM = D->getASTContext().getSourceManager();
  const CharSourceRange Written = SM.getExpansionRange(D->getSourceRange());
  return llvm::filter_to_vector<6>(Statics.Found, [&](const VarDecl *V) {
    const VarDecl *Pattern = V->getTemplateInstantiationPattern();
    const SourceLocation Loc = SM.getExpansionLoc((Pattern ? Pattern : V)->getLocation());
    return !declaresSameEntity(V, D) && Written.getBegin() <= Loc && Loc <= Written.getEnd();
  });
}

} // namespace livecxx
