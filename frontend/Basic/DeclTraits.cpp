#include "Basic/DeclTraits.h"

#include "clang/AST/DeclFriend.h"

using namespace clang;

namespace livecxx {
namespace {

/// The scope of `D`, less anonymous namespaces.
const DeclContext *namedScope(const Decl *D) {
  const DeclContext *Scope = D->getDeclContext()->getRedeclContext();
  while (Scope->isNamespace() && cast<NamespaceDecl>(Scope)->isAnonymousNamespace())
    Scope = Scope->getParent()->getRedeclContext();
  return Scope->getPrimaryContext();
}

} // namespace

bool isHelper(const Decl *D) {
  auto *F = dyn_cast<FunctionDecl>(D);
  return F && F->isExternC() && F->getName().starts_with("__livecxx");
}

bool isInUserCode(const SourceManager &SM, SourceLocation Loc) {
  return Loc.isValid() && !SM.isLoadedSourceLocation(Loc) &&
         !SM.isInSystemHeader(SM.getExpansionLoc(Loc));
}

bool isInUserCode(const Decl *D) {
  return isInUserCode(D->getASTContext().getSourceManager(), D->getLocation());
}

bool isInCell(const Decl *D) {
  const SourceManager &SM = D->getASTContext().getSourceManager();
  return isInUserCode(D) && SM.isWrittenInMainFile(SM.getIncludeLoc(
                                SM.getFileID(SM.getExpansionLoc(D->getLocation()))));
}

bool isDefinition(const Decl *D) {
  if (auto *Template = dyn_cast<TemplateDecl>(D))
    return !Template->getTemplatedDecl() || isDefinition(Template->getTemplatedDecl());
  if (auto *Function = dyn_cast<FunctionDecl>(D))
    return Function->isThisDeclarationADefinition();
  if (auto *Variable = dyn_cast<VarDecl>(D))
    return Variable->isThisDeclarationADefinition();
  auto *Tag = dyn_cast<TagDecl>(D);
  return !Tag || Tag->isThisDeclarationADefinition();
}

bool isSpecialisation(const Decl *D) {
  auto *Function = dyn_cast<FunctionDecl>(D);
  return isa<ClassTemplateSpecializationDecl, VarTemplateSpecializationDecl>(D) ||
         (Function && Function->isFunctionTemplateSpecialization());
}

bool isConstant(const VarDecl *V) {
  QualType T = V->getType();
  if (V->isConstexpr() || T->isReferenceType())
    return true;
  return T.isConstant(V->getASTContext()) && !T.isDestructedType() && V->hasInit() &&
         !V->getInit()->isValueDependent() && V->evaluateValue();
}

bool isFollowable(const NamedDecl *D) {
  if (D->isTemplated())
    return false;
  if (auto *Function = dyn_cast<FunctionDecl>(D))
    return !Function->isConstexpr() && !Function->isDeleted() &&
           !Function->getDeclaredReturnType()->getContainedAutoType() &&
           !isa<CXXDeductionGuideDecl>(Function) && !Function->isMultiVersion();
  auto *Variable = dyn_cast<VarDecl>(D);
  return Variable && !isa<DecompositionDecl>(D) && !isConstant(Variable);
}

bool inSameScope(const Decl *A, const Decl *B) { return namedScope(A) == namedScope(B); }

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

void forEachDeclared(Decl *D, llvm::function_ref<void(NamedDecl *)> Visit) {
  if (D->isImplicit() || isa<UsingDirectiveDecl>(D))
    return;
  if (auto *Named = dyn_cast<NamedDecl>(D))
    Visit(Named);
  if (auto *Decomposition = dyn_cast<DecompositionDecl>(D))
    llvm::for_each(Decomposition->bindings(), Visit);
  auto *Enum = dyn_cast<EnumDecl>(D);
  if (isa<LinkageSpecDecl, NamespaceDecl>(D) || (Enum && !Enum->isScoped()))
    for (Decl *Member : cast<DeclContext>(D)->decls())
      forEachDeclared(Member, Visit);
  // In C, a struct is no scope for the tags and enumerators that are written inside it.
  if (auto *Struct = dyn_cast<RecordDecl>(D); Struct && !isa<CXXRecordDecl>(D))
    for (Decl *Member : Struct->decls())
      if (isa<TagDecl>(Member))
        forEachDeclared(Member, [&](NamedDecl *Inner) {
          if (Inner->getIdentifier())
            Visit(Inner);
        });
}

void forEachFunctionIn(Decl *D, llvm::function_ref<void(NamedDecl *)> Visit) {
  auto *Template = dyn_cast<ClassTemplateDecl>(D);
  auto *Class = Template ? Template->getTemplatedDecl() : dyn_cast<CXXRecordDecl>(D);
  if (!Class || !Class->isThisDeclarationADefinition())
    return;
  for (Decl *Member : Class->decls()) {
    // A friend in a template is another function in each of its instances.
    if (auto *Friend = dyn_cast<FriendDecl>(Member);
        Friend && Friend->getFriendDecl() && !Class->isTemplated())
      Member = Friend->getFriendDecl();
    if (FunctionDecl *F = Member->getAsFunction(); F && F->isUserProvided())
      Visit(cast<NamedDecl>(Member));
    forEachFunctionIn(Member, Visit);
  }
}

} // namespace livecxx
