#include "Redefine/Places.h"

#include "Basic/DeclTraits.h"
#include "Redefine/Borrowing.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace clang;

namespace livecxx {
namespace {

using Variables = llvm::SmallSetVector<const VarDecl *, 4>;

const VarDecl *variableNamedBy(const Stmt *S) {
  auto *Use = dyn_cast<DeclRefExpr>(S);
  if (auto *Binding = dyn_cast_or_null<BindingDecl>(Use ? Use->getDecl() : nullptr))
    return dyn_cast_or_null<VarDecl>(Binding->getDecomposedDecl());
  return Use ? dyn_cast<VarDecl>(Use->getDecl()) : nullptr;
}

bool isTopLevel(const VarDecl *V) { return V->isFileVarDecl() && isInUserCode(V); }

/// Whether `V` only stands for what its initialiser names, as the variable of a loop may.
bool isAlias(const VarDecl *V) {
  return V->hasInit() &&
         (V->getType()->isReferenceType() || (V->isLocalVarDecl() && isBorrower(V->getType())));
}

void collectVariables(const Stmt *S, Variables &Named) {
  auto *New = dyn_cast_or_null<CXXNewExpr>(S);
  const CXXConstructExpr *Made = New ? New->getConstructExpr() : nullptr;
  if (!S || isa<UnaryExprOrTypeTraitExpr>(S) ||
      (Made && Made->getConstructor()->isCopyOrMoveConstructor()))
    return;
  if (const VarDecl *V = variableNamedBy(S); V && Named.insert(V) && isAlias(V))
    collectVariables(V->getInit(), Named);
  auto *Lambda = dyn_cast<LambdaExpr>(S);
  for (const Stmt *Child : S->children())
    if (!Lambda || Child != Lambda->getBody())
      collectVariables(Child, Named);
}

/// The step that an index makes, if it is the same each time.
std::string stepOf(const Expr *Index) {
  Index = Index->IgnoreUnlessSpelledInSource();
  if (auto *Number = dyn_cast<IntegerLiteral>(Index))
    return "[" + llvm::toString(Number->getValue(), 10, false) + "]/";
  auto *Text = dyn_cast<StringLiteral>(Index);
  return Text ? "['" + llvm::toHex(Text->getBytes()) + "']/" : "?";
}

std::string pathOf(const Expr *E) {
  E = E->IgnoreParenImpCasts();
  if (const VarDecl *V = variableNamedBy(E))
    return isAlias(V) || isa<DecompositionDecl>(V) ? "?" : "";
  if (auto *Member = dyn_cast<MemberExpr>(E); Member && !Member->isArrow())
    return pathOf(Member->getBase()) + "." + Member->getMemberDecl()->getNameAsString() + "/";
  if (auto *Element = dyn_cast<ArraySubscriptExpr>(E);
      Element && Element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType())
    return pathOf(Element->getBase()) + stepOf(Element->getIdx());
  if (auto *Call = dyn_cast<CXXOperatorCallExpr>(E);
      Call && Call->getOperator() == OO_Subscript && Call->getNumArgs() == 2)
    return pathOf(Call->getArg(0)) + stepOf(Call->getArg(1));
  bool IsMethod = isa<CXXMemberCallExpr>(E);
  return IsMethod ? pathOf(cast<CXXMemberCallExpr>(E)->getImplicitObjectArgument()) + "?" : "*";
}

} // namespace

const VarDecl *objectOf(const VarDecl *V) {
  const VarDecl *Definition = V->getDefinition();
  return Definition ? Definition : V->getCanonicalDecl();
}

SmallVector<const VarDecl *> sourcesOf(const Expr *E) {
  Variables Named;
  collectVariables(E, Named);
  return llvm::map_to_vector(llvm::make_filter_range(Named, isTopLevel), objectOf);
}

Place placeOf(const Expr *E) {
  SmallVector<const VarDecl *> Named = sourcesOf(E);
  auto Root = llvm::find_if_not(Named, isAlias);
  return {Root == Named.end() ? nullptr : *Root, pathOf(E)};
}

Place placeBehind(const Expr *Operand) {
  auto *Unary = dyn_cast<UnaryOperator>(Operand->IgnoreParenImpCasts());
  if (Unary && Unary->getOpcode() == UO_AddrOf)
    return placeOf(Unary->getSubExpr());
  Place Named = placeOf(Operand);
  return Operand->getType()->isPointerType() ? Place{Named.Object, "*"} : Named;
}

} // namespace livecxx
