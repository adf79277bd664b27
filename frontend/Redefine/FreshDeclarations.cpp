#include "Redefine/FreshDeclarations.h"

#include "Basic/Internals.h"

using namespace clang;

namespace livecxx {

CXXRecordDecl *declareAfresh(const CXXRecordDecl *Old) {
  auto *Scope = const_cast<DeclContext *>(Old->getDeclContext());
  auto *Fresh = CXXRecordDecl::Create(Old->getASTContext(), Old->getTagKind(), Scope,
                                      Old->getBeginLoc(), Old->getLocation(), Old->getIdentifier());
  Fresh->setAccess(Old->getAccess());
  Scope->addDecl(Fresh);
  return Fresh;
}

NamedDecl *declareUndeduced(NamedDecl *Old) {
  FunctionDecl *Model = Old->getAsFunction();
  ASTContext &Context = Old->getASTContext();
  DeclContext *Scope = Old->getDeclContext();
  auto *Prototype = Model->getType()->castAs<FunctionProtoType>();
  // In a template nothing has been deduced, and Clang has made `auto` a dependent type.
  const QualType Result =
      Model->isTemplated() ? Model->getReturnType() : Model->getDeclaredReturnType();
  const QualType Type =
      Context.getFunctionType(Result, Prototype->getParamTypes(), Prototype->getExtProtoInfo());
  FunctionDecl *Fresh;
  if (auto *Class = dyn_cast<CXXRecordDecl>(Scope))
    Fresh =
        CXXMethodDecl::Create(Context, Class, Model->getBeginLoc(), Model->getNameInfo(), Type,
                              Model->getTypeSourceInfo(), Model->getStorageClass(),
                              Model->UsesFPIntrin(), /*isInline=*/false, Model->getConstexprKind(),
                              Model->getLocation(), Model->getTrailingRequiresClause());
  else
    Fresh = FunctionDecl::Create(Context, Scope, Model->getBeginLoc(), Model->getNameInfo(), Type,
                                 Model->getTypeSourceInfo(), Model->getStorageClass(),
                                 Model->UsesFPIntrin(), /*isInlineSpecified=*/false,
                                 /*hasWrittenPrototype=*/true, Model->getConstexprKind(),
                                 Model->getTrailingRequiresClause());
  // Nothing refers to the parameters of a declaration with no body, so the two can share them.
  Fresh->setParams(Model->parameters());
  Fresh->setAccess(Old->getAccess());
  NamedDecl *Declared = Fresh;
  if (auto *Template = dyn_cast<FunctionTemplateDecl>(Old)) {
    auto *Described =
        FunctionTemplateDecl::Create(Context, Scope, Old->getLocation(), Old->getDeclName(),
                                     Template->getTemplateParameters(), Fresh);
    Fresh->setDescribedFunctionTemplate(Described);
    Described->setAccess(Old->getAccess());
    Declared = Described;
  }
  Scope->addDecl(Declared);
  return Declared;
}

void keepQualifiedName(EnumConstantDecl *Hidden) {
  auto *Enum = cast<EnumDecl>(Hidden->getDeclContext());
  auto *Twin = EnumConstantDecl::Create(Hidden->getASTContext(), Enum, Hidden->getLocation(),
                                        Hidden->getIdentifier(), Hidden->getType(),
                                        Hidden->getInitExpr(), Hidden->getInitVal());
  internals::addToQualifiedLookup(Enum, Twin);
}

} // namespace livecxx
