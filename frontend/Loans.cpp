#include "Loans.h"

#include "Cell.h"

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

/// The top-level objects that the value of `E` may point into, or have taken addresses from.
SmallVector<const VarDecl *> sourcesOf(const Expr *E) {
  Variables Named;
  collectVariables(E, Named);
  return llvm::map_to_vector(llvm::make_filter_range(Named, isTopLevel), objectOf);
}

/// The top-level object that `Target` is in: `a`, for `a.b[i]->c`.
const VarDecl *rootOf(const Expr *Target) {
  SmallVector<const VarDecl *> Named = sourcesOf(Target);
  auto Root = llvm::find_if_not(Named, isAlias);
  return Root == Named.end() ? nullptr : *Root;
}

/// The top-level object that `Target` is the whole of.
const VarDecl *wholeOf(const Expr *Target) {
  const VarDecl *V = variableNamedBy(Target->IgnoreParenImpCasts());
  bool IsWhole = V && isTopLevel(V) && !isAlias(V) && !isa<DecompositionDecl>(V);
  return IsWhole ? objectOf(V) : nullptr;
}

bool isChangeable(const Expr *Operand) {
  QualType T = Operand->getType();
  return T->isPointerType() ? !T->getPointeeType().isConstQualified()
                            : Operand->isLValue() && !T.isConstQualified();
}

/// Whether `Source` is an address, and not an object that merely has some in it.
bool isAddress(const Expr *Source) {
  const Expr *Written = Source->IgnoreUnlessSpelledInSource();
  QualType T = Source->getType();
  return isBorrower(T) && !(T.isDestructedType() && Written->isGLValue());
}

/// Whether each part of `S` runs whenever `S` does.
bool isStraight(const Stmt *S) {
  auto *Binary = dyn_cast<BinaryOperator>(S);
  return isa<CompoundStmt, Expr>(S) && !isa<AbstractConditionalOperator, LambdaExpr>(S) &&
         !(Binary && Binary->isLogicalOp());
}

bool isNamed(const FunctionDecl *Function, ArrayRef<StringRef> Prefixes) {
  return Function->getIdentifier() && llvm::any_of(Prefixes, [&](StringRef Prefix) {
           return Function->getName().starts_with(Prefix);
         });
}

} // namespace

const VarDecl *objectOf(const VarDecl *V) {
  const VarDecl *Definition = V->getDefinition();
  return Definition ? Definition : V->getCanonicalDecl();
}

void Loans::record(const VarDecl *V) {
  // Its address may have been taken while it was only declared.
  if (const VarDecl *First = V->getCanonicalDecl(); !First->isThisDeclarationADemotedDefinition())
    for (const VarDecl *Holder : First == V ? Objects() : HoldersOf.lookup(First)) {
      end(Holder, First);
      add(Holder, V);
    }
  for (const VarDecl *Other : sourcesOf(V->getInit())) {
    if (mayPointInto(V, Other))
      add(V, Other);
    passOn(V, Other);
  }
}

bool Loans::record(const Stmt *Statement) {
  Ended = false;
  visit(Statement, /*Certain=*/true);
  return Ended;
}

ArrayRef<const VarDecl *> Loans::holdersOf(const VarDecl *Lender) const {
  auto Found = HoldersOf.find(Lender);
  return Found == HoldersOf.end() ? ArrayRef<const VarDecl *>() : Found->second.getArrayRef();
}

void Loans::visit(const Stmt *S, bool Certain) {
  if (!S)
    return;
  for (const Stmt *Child : S->children())
    visit(Child, Certain && isStraight(S));
  if (auto *Binary = dyn_cast<BinaryOperator>(S); Binary && Binary->getOpcode() == BO_Assign) {
    if (Binary->getType()->isPointerType())
      assign(Binary->getLHS(), Binary->getRHS(), Certain);
  } else if (auto *Call = dyn_cast<CallExpr>(S); Call && Call->getDirectCallee()) {
    visitCall(Call, Certain);
  }
}

/// A function of the user's may keep any argument in any other. Of libraries, only the standard
/// containers are known: to assign to an Eigen block, say, is to write through it.
void Loans::visitCall(const CallExpr *Call, bool Certain) {
  const FunctionDecl *Callee = Call->getDirectCallee();
  SmallVector<const Expr *> Operands(Call->arguments());
  if (auto *Member = dyn_cast<CXXMemberCallExpr>(Call))
    Operands.insert(Operands.begin(), Member->getImplicitObjectArgument());
  if (Operands.empty())
    return;
  auto *Method = dyn_cast<CXXMethodDecl>(Callee);
  bool IsStandard = Method && Method->getParent()->isInStdNamespace();
  bool Assigns = Callee->getOverloadedOperator() == OO_Equal;

  if (Assigns && (IsStandard || Callee->isDefaulted())) {
    assign(Operands[0], Operands[1], Certain);
  } else if (IsStandard && isNamed(Callee, {"clear", "reset"})) {
    assign(Operands[0], nullptr, Certain);
  } else if (IsStandard && (Callee->getOverloadedOperator() == OO_Subscript ||
                            isNamed(Callee, {"push", "insert", "emplace", "try_emplace", "assign",
                                             "append", "fill"}))) {
    for (const Expr *Source : llvm::drop_begin(Operands))
      store(Operands[0], Source, Certain, /*ByReference=*/isNamed(Callee, {"emplace"}));
  } else if (isInUserCode(Callee)) {
    for (const Expr *Target : llvm::make_filter_range(Operands, isChangeable))
      for (const Expr *Source : Operands)
        if (Source != Target)
          store(Target, Source, Certain, /*ByReference=*/!Assigns);
  }
}

void Loans::assign(const Expr *Target, const Expr *Source, bool Certain) {
  const VarDecl *Holder = wholeOf(Target);
  if (Holder && Certain && !llvm::is_contained(sourcesOf(Source), Holder))
    for (const VarDecl *Lender : LendersOf.lookup(Holder))
      end(Holder, Lender);
  if (Source)
    store(Target, Source, Certain, /*ByReference=*/false);
}

void Loans::store(const Expr *Target, const Expr *Source, bool Certain, bool ByReference) {
  const VarDecl *Holder = rootOf(Target);
  if (!Holder)
    return;
  for (const VarDecl *Lender : sourcesOf(Source)) {
    passOn(Holder, Lender);
    if (!Lender->getType().isDestructedType())
      continue;
    Room Space = Room::None;
    if (isAddress(Source))
      Space = roomForPartsOf(Holder->getType(), Lender->getType());
    else if (const Expr *Object = Source->IgnoreParenImpCasts(); ByReference && Object->isLValue())
      Space = roomFor(Holder->getType(), Object->getType());
    // A cell that is run again, with `Node b; a.next = &b;`, writes over its own earlier loan.
    if (Space == Room::One && Certain)
      for (const VarDecl *Earlier : LendersOf.lookup(Holder))
        if (Earlier->getDeclName() == Lender->getDeclName())
          end(Holder, Earlier);
    if (Space != Room::None)
      add(Holder, Lender);
  }
}

/// An object with no destructor is replaced where it stands, so nothing needs to wait for it.
void Loans::add(const VarDecl *Holder, const VarDecl *Lender) {
  if (Holder != Lender && Lender->getType().isDestructedType() && LendersOf[Holder].insert(Lender))
    HoldersOf[Lender].insert(Holder);
}

void Loans::passOn(const VarDecl *Holder, const VarDecl *From) {
  for (const VarDecl *Lender : LendersOf.lookup(From))
    if (roomForPartsOf(Holder->getType(), Lender->getType()) != Room::None)
      add(Holder, Lender);
}

void Loans::end(const VarDecl *Holder, const VarDecl *Lender) {
  LendersOf[Holder].remove(Lender);
  HoldersOf[Lender].remove(Holder);
  Ended = true;
}

} // namespace livecxx
