#include "CodeGen/Marks.h"

#include "clang/Basic/Builtins.h"

using namespace clang;

namespace livecxx {
namespace {

FunctionDecl *declareHidden(ASTContext &Context, StringRef Name, QualType Result,
                            ArrayRef<QualType> Types) {
  auto *F = FunctionDecl::Create(Context, Context.getTranslationUnitDecl(), {}, {},
                                 &Context.Idents.get(Name),
                                 Context.getFunctionType(Result, Types, {}), nullptr, SC_Extern);
  SmallVector<ParmVarDecl *, 2> Parameters;
  for (QualType Type : Types)
    Parameters.push_back(
        ParmVarDecl::Create(Context, F, {}, {}, nullptr, Type, nullptr, SC_None, nullptr));
  F->setParams(Parameters);
  F->setImplicit();
  return F;
}

} // namespace

MarkBuilder::MarkBuilder(ASTContext &Context)
    : Context(Context), IsConstantEvaluated(declareHidden(
                            Context, "__builtin_is_constant_evaluated", Context.BoolTy, {})) {
  IsConstantEvaluated->addAttr(
      BuiltinAttr::CreateImplicit(Context, Builtin::BI__builtin_is_constant_evaluated));
}

FunctionDecl *MarkBuilder::declare(StringRef Name, ArrayRef<QualType> Parameters) {
  FunctionDecl *F = declareHidden(Context, Name, Context.VoidTy, Parameters);
  F->addAttr(AsmLabelAttr::CreateImplicit(Context, Name));
  return F;
}

Expr *MarkBuilder::call(FunctionDecl *Mark, ArrayRef<Expr *> Arguments, SourceLocation At) {
  auto Call = [&](FunctionDecl *F, ArrayRef<Expr *> Given) {
    Expr *Name = DeclRefExpr::Create(Context, {}, {}, F, false, At, F->getType(), VK_LValue);
    Expr *Callee = convert(Name, Context.getPointerType(F->getType()), CK_FunctionToPointerDecay);
    return CallExpr::Create(Context, Callee, Given, F->getReturnType(), VK_PRValue, At, {});
  };
  Expr *AtRunTime = Call(Mark, Arguments);
  if (!Context.getLangOpts().CPlusPlus)
    return AtRunTime;
  return new (Context) ConditionalOperator(Call(IsConstantEvaluated, {}), At,
                                           convert(number(0, At), Context.VoidTy, CK_ToVoid), At,
                                           AtRunTime, Context.VoidTy, VK_PRValue, OK_Ordinary);
}

Expr *MarkBuilder::number(uint64_t Value, SourceLocation At) {
  return IntegerLiteral::Create(Context, llvm::APInt(64, Value), Context.UnsignedLongLongTy, At);
}

Expr *MarkBuilder::before(Expr *Mark, Expr *Value) {
  return BinaryOperator::Create(Context, Mark, Value, BO_Comma, Value->getType(),
                                Value->getValueKind(), OK_Ordinary, Mark->getBeginLoc(), {});
}

Expr *MarkBuilder::truth(SourceLocation At) {
  return convert(number(1, At), Context.BoolTy, CK_IntegralToBoolean);
}

Expr *MarkBuilder::convert(Expr *Value, QualType To, CastKind Kind) {
  return ImplicitCastExpr::Create(Context, To, Kind, Value, nullptr, VK_PRValue, {});
}

} // namespace livecxx
