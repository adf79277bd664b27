#include "Redefine/Loans.h"

#include "Basic/DeclTraits.h"
#include "Redefine/Borrowing.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace clang;

namespace livecxx {
namespace {

bool isChangeable(const Expr *Operand) {
  QualType T = Operand->getType();
  return T->isPointerType() ? !T->getPointeeType().isConstQualified()
                            : Operand->isLValue() && !T.isConstQualified();
}

/// The type in which `Source` carries addresses, unless it is an object that merely has some in it.
QualType carrierOf(const Expr *Source) {
  const Expr *Written = Source->IgnoreUnlessSpelledInSource();
  for (QualType T : {Source->getType(), Written->getType()})
    if (isBorrower(T) && !(T.isDestructedType() && Written->isGLValue()))
      return T;
  return {};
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

void Loans::record(const VarDecl *V) {
  // Its address may have been taken while it was only declared.
  if (const VarDecl *First = V->getCanonicalDecl(); !First->isThisDeclarationADemotedDefinition())
    for (const VarDecl *Holder : holdersOf(First))
      add({V, {Holder, "?"}});
  if (!V->hasInit())
    return;
  for (const VarDecl *Other : sourcesOf(V->getInit()))
    if (mayPointInto(V, Other))
      add({Other, {V, "?"}});
  for (const VarDecl *Lender : lendersFor(V, V->getInit(), /*ByReference=*/false))
    add({Lender, {V, "?"}});
}

bool Loans::record(const Stmt *Statement) {
  Current = Statement;
  visit(Statement, /*Certain=*/true);
  return !Ended.empty() && Ended.back().first == Statement;
}

void Loans::retract(const Stmt *Statement) {
  for (; !Ended.empty() && Ended.back().first == Statement; Ended.pop_back())
    add(Ended.back().second);
}

SmallVector<const VarDecl *> Loans::holdersOf(const VarDecl *Lender) const {
  auto Holds = [&](const VarDecl *Holder) {
    return llvm::any_of(HeldBy.at(Holder), [&](const Loan &L) { return L.Lender == Lender; });
  };
  return llvm::filter_to_vector<4>(Borrowers.lookup(Lender), Holds);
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

  if (Callee->getOverloadedOperator() == OO_Equal && (IsStandard || Callee->isDefaulted())) {
    assign(Operands[0], Operands[1], Certain);
  } else if (IsStandard && isNamed(Callee, {"clear", "reset"})) {
    if (Certain)
      endAt(placeBehind(Operands[0]));
  } else if (IsStandard && (Callee->getOverloadedOperator() == OO_Subscript ||
                            isNamed(Callee, {"push", "insert", "emplace", "try_emplace", "assign",
                                             "append", "fill"}))) {
    for (const Expr *Source : llvm::drop_begin(Operands))
      handOver(placeBehind(Operands[0]), Source, Callee, /*Certain=*/false);
  } else if (isInUserCode(Callee) || isNamed(Callee, {"swap"})) {
    for (const Expr *Target : llvm::make_filter_range(Operands, isChangeable))
      for (const Expr *Source : Operands)
        if (Source != Target)
          handOver(placeBehind(Target), Source, Callee, Certain && isInUserCode(Callee));
  }
}

void Loans::assign(const Expr *Target, const Expr *Source, bool Certain) {
  const Place Written = placeOf(Target);
  const auto Lenders = lendersFor(Written.Object, Source, /*ByReference=*/false);
  if (Certain)
    endAt(Written);
  for (const VarDecl *Lender : Lenders)
    add({Lender, Written});
}

void Loans::handOver(Place Target, const Expr *Source, const FunctionDecl *Keeper, bool Certain) {
  const bool ByReference = isNamed(Keeper, {"emplace"}) ||
                           (isInUserCode(Keeper) && Keeper->getOverloadedOperator() != OO_Equal);
  const auto Lenders = lendersFor(Target.Object, Source, ByReference);
  // A setter writes over what it was last given, unless it can chain the two together.
  auto TakesOnlyPlace = [&](const VarDecl *Lender) {
    QualType T = Lender->getType();
    return roomForPartsOf(Target.Object->getType(), T) == Room::One && roomFor(T, T) == Room::None;
  };
  const bool IsSetter = Certain && Lenders.size() == 1 && TakesOnlyPlace(Lenders.front());
  Target.Path += IsSetter ? Lenders.front()->getNameAsString() + " by " +
                                llvm::toHex(Keeper->getNameAsString()) + "/"
                          : "?";
  endAt(Target);
  for (const VarDecl *Lender : Lenders)
    add({Lender, Target});
}

/// The objects that `Holder` may point into once it has been given `Source`.
SmallVector<const VarDecl *> Loans::lendersFor(const VarDecl *Holder, const Expr *Source,
                                               bool ByReference) const {
  SmallVector<const VarDecl *> Lenders;
  if (!Holder)
    return Lenders;
  const QualType Carrier = carrierOf(Source);
  auto Passes = [&](QualType Through, const VarDecl *Lender) {
    return roomForPartsOf(Through, Lender->getType()) != Room::None &&
           (roomForPartsOf(Holder->getType(), Lender->getType()) != Room::None ||
            hidesTypes(Holder->getType()));
  };
  const Expr *Object = Source->IgnoreParenImpCasts();
  const QualType Referred =
      Object->getType().withCVRQualifiers(Source->getType().getCVRQualifiers());
  for (const VarDecl *Named : sourcesOf(Source)) {
    for (const Loan &Held : HeldBy.lookup(Named))
      if (Passes(Carrier.isNull() ? Source->getType() : Carrier, Held.Lender))
        Lenders.push_back(Held.Lender);
    if (!Named->getType().isDestructedType())
      continue;
    if ((!Carrier.isNull() && Passes(Carrier, Named)) ||
        (ByReference && Object->isLValue() && roomFor(Holder->getType(), Referred) != Room::None))
      Lenders.push_back(Named);
  }
  return Lenders;
}

/// An object with no destructor is replaced where it stands, so nothing needs to wait for it.
void Loans::add(Loan L) {
  const VarDecl *Holder = L.Holder.Object;
  if (Holder == L.Lender || !L.Lender->getType().isDestructedType() ||
      llvm::is_contained(HeldBy[Holder], L))
    return;
  Borrowers[L.Lender].insert(Holder);
  HeldBy[Holder].push_back(std::move(L));
}

void Loans::endAt(const Place &Overwritten) {
  auto Held = HeldBy.find(Overwritten.Object);
  if (Held == HeldBy.end() || !Overwritten.isExact())
    return;
  llvm::erase_if(Held->second, [&](const Loan &L) {
    const bool Ends =
        L.Holder.Path.starts_with(Overwritten.Path) && !L.Holder.Path.starts_with('*');
    if (Ends)
      Ended.emplace_back(Current, L);
    return Ends;
  });
}

} // namespace livecxx
