#include "CodeGen/LoopMarks.h"

#include "Basic/DeclTraits.h"

#include "clang/AST/StmtOpenMP.h"

using namespace clang;

namespace livecxx {
namespace {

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
  explicit Visitor(LoopMarker &Owner) : Owner(Owner), Build(*Owner.Build), Context(Build.Context) {}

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
  /// Turns the condition into `(mark(), condition)`.
  template <class Loop> void mark(Loop *S, LoopShape Shape, uint64_t Bound = 0) {
    if (!Owner.Marked.insert(S).second)
      return;
    const SourceLocation At = S->getBeginLoc();
    Expr *Condition = S->getCond();
    if (!Condition)
      Condition = Build.truth(At);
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

    Expr *Arguments[] = {Build.number(uint64_t(Shape), At), Build.number(Bound, At)};
    S->setCond(Build.before(Build.call(Owner.Mark, Arguments, At), Condition));
  }

  LoopMarker &Owner;
  MarkBuilder &Build;
  ASTContext &Context;
};

void LoopMarker::mark(Decl *D) {
  if (!isInUserCode(D))
    return;
  if (!Build) {
    QualType Number = D->getASTContext().UnsignedLongLongTy;
    Mark = Build.emplace(D->getASTContext()).declare(LoopMark, {Number, Number});
  }
  Visitor(*this).TraverseDecl(D);
}

} // namespace livecxx
