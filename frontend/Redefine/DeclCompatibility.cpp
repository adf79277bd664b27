#include "Redefine/DeclCompatibility.h"

#include "Basic/DeclTraits.h"

using namespace clang;

namespace livecxx {
namespace {

bool namesTag(const NamedDecl *Alias, const NamedDecl *Tag) {
  auto *Typedef = dyn_cast<TypedefNameDecl>(Alias);
  return Typedef && declaresSameEntity(Typedef->getUnderlyingType()->getAsTagDecl(), Tag);
}

/// Compares by spelling, under which a class that was defined again is like the old one. No call
/// with a variable could choose between `T` and `T &`, so those are alike too.
bool readAlike(const ParmVarDecl *A, const ParmVarDecl *B) {
  QualType First = A->getType(), Second = B->getType();
  if (First->isReferenceType() != Second->isReferenceType() && !First->isRValueReferenceType() &&
      !Second->isRValueReferenceType()) {
    First = First.getNonReferenceType();
    Second = Second.getNonReferenceType();
  }
  auto Spell = [](QualType T) { return T.getCanonicalType().getUnqualifiedType().getAsString(); };
  return Spell(First) == Spell(Second);
}

/// Whether a call with all the arguments of one would suit the other just as well.
bool readAlike(const FunctionDecl *A, const FunctionDecl *B) {
  if (A->getNumParams() > B->getNumParams())
    std::swap(A, B);
  return A->isVariadic() == B->isVariadic() &&
         llvm::all_of(B->parameters().drop_front(A->getNumParams()),
                      std::mem_fn(&ParmVarDecl::hasDefaultArg)) &&
         llvm::all_of(llvm::zip_first(A->parameters(), B->parameters()),
                      [](auto Pair) { return readAlike(std::get<0>(Pair), std::get<1>(Pair)); });
}

/// Whether `Template` may be one of a set of overloads that differ only in when they apply.
bool isSelective(const FunctionTemplateDecl *Template) {
  QualType Result = Template->getTemplatedDecl()->getDeclaredReturnType().getNonReferenceType();
  return Template->hasAssociatedConstraints() ||
         isa<DependentNameType, DecltypeType>(Result.getCanonicalType());
}

/// In C, `int f() {...}` has no prototype, and yet is called just as `int f(void)` is.
QualType asPrototype(const FunctionDecl *F) {
  return F->getType()->isFunctionProtoType()
             ? F->getType()
             : F->getASTContext().getFunctionType(F->getReturnType(), {}, {});
}

} // namespace

bool supersedes(const NamedDecl *New, const NamedDecl *Old) {
  if (!New->getDeclName() || !inSameScope(New, Old) || New->isCXXClassMember())
    return false;
  for (const NamedDecl *D : {New, Old})
    if (isa<BaseUsingDecl>(D) || isSpecialisation(D))
      return false;
  // The tags of C have a name space of their own, and its functions have no overloads.
  if (!New->getLangOpts().CPlusPlus)
    return isa<TagDecl>(New) == isa<TagDecl>(Old);
  if (namesTag(New, Old) || namesTag(Old, New))
    return false;
  const FunctionDecl *NewFunction = New->getAsFunction(), *OldFunction = Old->getAsFunction();
  if (!NewFunction || !OldFunction)
    return true;
  if (New->getKind() != Old->getKind() || !readAlike(NewFunction, OldFunction) ||
      NewFunction->isMultiVersion())
    return false;
  auto *NewTemplate = dyn_cast<FunctionTemplateDecl>(New);
  auto *OldTemplate = dyn_cast<FunctionTemplateDecl>(Old);
  return !NewTemplate ||
         (!isSelective(NewTemplate) && !isSelective(OldTemplate) &&
          New->getASTContext().isSameTemplateParameterList(NewTemplate->getTemplateParameters(),
                                                           OldTemplate->getTemplateParameters()));
}

bool canStandFor(const NamedDecl *New, const NamedDecl *Old) {
  if (New->getKind() != Old->getKind() || New->getDeclName() != Old->getDeclName() ||
      !inSameScope(New, Old))
    return false;
  ASTContext &Context = New->getASTContext();
  QualType NewType = cast<ValueDecl>(New)->getType(), OldType = cast<ValueDecl>(Old)->getType();
  if (auto *Variable = dyn_cast<VarDecl>(New))
    return Context.hasSameType(NewType, OldType) &&
           !Variable->getTLSKind() == !cast<VarDecl>(Old)->getTLSKind() &&
           Context.getDeclAlign(New) <= Context.getDeclAlign(Old);
  if (!Context.getLangOpts().CPlusPlus) {
    NewType = asPrototype(cast<FunctionDecl>(New));
    OldType = asPrototype(cast<FunctionDecl>(Old));
  }
  // Callers of the old function may count on it not to throw, or not to return.
  auto Throws = [](QualType T) { return !T->castAs<FunctionProtoType>()->isNothrow(); };
  return Context.hasSameFunctionTypeIgnoringExceptionSpec(NewType, OldType) &&
         Throws(NewType) <= Throws(OldType) && New->isFirstDecl() &&
         cast<FunctionDecl>(New)->isNoReturn() >= cast<FunctionDecl>(Old)->isNoReturn();
}

bool returnsAnotherType(const NamedDecl *New, const NamedDecl *Old) {
  auto *Defined = dyn_cast<FunctionDecl>(New), *Declared = dyn_cast_or_null<FunctionDecl>(Old);
  return Defined && Declared && Defined->isThisDeclarationADefinition() &&
         New->getDeclName() == Old->getDeclName() &&
         !New->getASTContext().hasSameType(Defined->getReturnType(), Declared->getReturnType());
}

SmallVector<const ParmVarDecl *> changedDefaults(const FunctionDecl *Old, const FunctionDecl *New) {
  auto Profile = [](const ParmVarDecl *Parameter) {
    llvm::FoldingSetNodeID ID;
    if (Parameter->hasInit())
      Parameter->getInit()->Profile(ID, Parameter->getASTContext(), /*Canonical=*/true);
    return ID;
  };
  SmallVector<const ParmVarDecl *> Changed;
  for (auto [First, Before, After] :
       llvm::zip(Old->getFirstDecl()->parameters(), Old->parameters(), New->parameters()))
    if (Profile(Before) != Profile(After))
      Changed.push_back(First);
  return Changed;
}

} // namespace livecxx
