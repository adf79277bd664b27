#include "CodeGen/LoopMarks.h"

#include "Basic/DeclTraits.h"

#include "clang/AST/StmtOpenMP.h"
#include "clang/Basic/Builtins.h"

using namespace clang;

namespace livecxx {
namespace {

/// Declares a function that lookup never finds.
FunctionDecl *declare(ASTContext &Context, StringRef Name, QualType Result,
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

/// Whether `S` calls only what compares or observes, as `i < v.size()` does.
bool onlyObserves(const Stmt *S) {
  if (auto *Call = dyn_cast<CallExpr>(S)) {
    auto *Method = dyn_cast_or_null<CXXMethodDecl>(Call->getDirectCallee());
    auto *Operator = dyn_cast<CXXOperatorCallExpr>(Call);
    if (!(Operator && Operator->isComparisonOp()) &&
        !(Method && Method->isConst() && !isInUserCode(Method)))
      return false;
  }
  return llvm::all_of(S->children(), [](const Stmt *Part) { return !Part || onlyObserves(Part); });
}

/// Whether `S` names a declaration for which `Test` holds.
bool names(const Stmt *S, llvm::function_ref<bool(const Decl *)> Test) {
  if (auto *Name = dyn_cast<DeclRefExpr>(S))
    return Test(Name->getDecl());
  return llvm::any_of(S->children(), [&](const Stmt *Part) { return Part && names(Part, Test); });
}

/// The `N` of `i < N` or `i <= N`, alone or joined to other tests by `&&`, where `Step` steps `i`.
/// It is 0 if there is none.
uint64_t constantBound(const ASTContext &Context, const Expr *Condition, const Expr *Step) {
  auto *Comparison = dyn_cast<BinaryOperator>(Condition->IgnoreParenImpCasts());
  if (Comparison && Comparison->getOpcode() == BO_LAnd) {
    uint64_t First = constantBound(Context, Comparison->getLHS(), Step);
    return First ? First : constantBound(Context, Comparison->getRHS(), Step);
  }
  auto IsStepped = [&](const Decl *Variable) {
    return names(Step, [&](const Decl *D) { return D == Variable; });
  };
  Expr::EvalResult Bound;
  if (!Comparison || (Comparison->getOpcode() != BO_LT && Comparison->getOpcode() != BO_LE) ||
      !names(Comparison->getLHS(), IsStepped) ||
      !Comparison->getRHS()->EvaluateAsInt(Bound, Context) || Bound.Val.getInt().isNegative())
    return 0;
  return Bound.Val.getInt().getLimitedValue();
}

} // namespace

class LoopMarker::Visitor : public DynamicRecursiveASTVisitor {
public:
  Visitor(LoopMarker &Owner, ASTContext &Context) : Owner(Owner), Context(Context) {}

  // Each instance of a template reaches the consumer by itself.
  bool TraverseDecl(Decl *D) override {
    return !D || D->isTemplated() || DynamicRecursiveASTVisitor::TraverseDecl(D);
  }
  bool TraverseLambdaExpr(LambdaExpr *E) override {
    return E->isGenericLambda() || DynamicRecursiveASTVisitor::TraverseLambdaExpr(E);
  }
  // No exception may leave an OpenMP construct, whose loops must also keep their form.
  bool dataTraverseStmtPre(Stmt *S) override { return !isa<OMPExecutableDirective>(S); }

  bool VisitForStmt(ForStmt *S) override {
    bool Counts = S->getCond() && S->getInc();
    mark(S,
         S->getConditionVariable() ? LoopShape::Stepping
         : Counts                  ? LoopShape::Counted
                                   : LoopShape::Tested,
         Counts ? constantBound(Context, S->getCond(), S->getInc()) : 0);
    return true;
  }
  bool VisitCXXForRangeStmt(CXXForRangeStmt *S) override {
    auto *Array = Context.getAsConstantArrayType(S->getRangeInit()->getType());
    mark(S, LoopShape::Counted, Array ? Array->getZExtSize() : 0);
    return true;
  }
  bool VisitWhileStmt(WhileStmt *S) override {
    mark(S, S->getConditionVariable() ? LoopShape::Stepping : LoopShape::Tested);
    return true;
  }
  bool VisitDoStmt(DoStmt *S) override {
    mark(S, LoopShape::Stepping);
    return true;
  }

private:
  /// Turns the condition into `(__builtin_is_constant_evaluated() ? void() : mark(), condition)`.
  template <class Loop> void mark(Loop *S, LoopShape Shape, uint64_t Bound = 0) {
    if (!Owner.Marked.insert(S).second)
      return;
    At = S->getBeginLoc();
    Expr *Condition = S->getCond();
    if (!Condition)
      Condition = CXXBoolLiteralExpr::Create(Context, true, Context.BoolTy, At);
    if (bool IsTrue; Condition->isValueDependent()) {
      return;
    } else if (Condition->EvaluateAsBooleanCondition(IsTrue, Context)) {
      if (!IsTrue)
        return;
      Shape = LoopShape::Endless;
    } else if (Condition->HasSideEffects(Context, /*IncludePossibleEffects=*/false) ||
               !onlyObserves(Condition)) {
      Shape = LoopShape::Stepping;
    }

    Expr *Nothing = new (Context) CXXScalarValueInitExpr(
        Context.VoidTy, Context.getTrivialTypeSourceInfo(Context.VoidTy, At), At);
    Expr *Mark = call(Owner.Mark, {number(uint64_t(Shape)), number(Bound)});
    Expr *AtRunTime =
        new (Context) ConditionalOperator(call(Owner.IsConstantEvaluated, {}), At, Nothing, At,
                                          Mark, Context.VoidTy, VK_PRValue, OK_Ordinary);
    S->setCond(BinaryOperator::Create(Context, AtRunTime, Condition, BO_Comma, Condition->getType(),
                                      Condition->getValueKind(), OK_Ordinary, At, {}));
  }

  Expr *number(uint64_t Value) {
    return IntegerLiteral::Create(Context, llvm::APInt(64, Value), Context.UnsignedLongLongTy, At);
  }

  Expr *call(FunctionDecl *F, ArrayRef<Expr *> Arguments) {
    Expr *Name = DeclRefExpr::Create(Context, {}, {}, F, false, At, F->getType(), VK_LValue);
    Expr *Callee =
        ImplicitCastExpr::Create(Context, Context.getPointerType(F->getType()),
                                 CK_FunctionToPointerDecay, Name, nullptr, VK_PRValue, {});
    return CallExpr::Create(Context, Callee, Arguments, F->getReturnType(), VK_PRValue, At, {});
  }

  LoopMarker &Owner;
  ASTContext &Context;
  SourceLocation At;
};

void LoopMarker::mark(Decl *D) {
  if (!isInUserCode(D))
    return;
  ASTContext &Context = D->getASTContext();
  if (!Mark) {
    QualType Number = Context.UnsignedLongLongTy;
    Mark = declare(Context, LoopMark, Context.VoidTy, {Number, Number});
    Mark->addAttr(AsmLabelAttr::CreateImplicit(Context, LoopMark));
    IsConstantEvaluated = declare(Context, "__builtin_is_constant_evaluated", Context.BoolTy, {});
    IsConstantEvaluated->addAttr(
        BuiltinAttr::CreateImplicit(Context, Builtin::BI__builtin_is_constant_evaluated));
  }
  Visitor(*this, Context).TraverseDecl(D);
}

} // namespace livecxx
