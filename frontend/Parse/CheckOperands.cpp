#include "Parse/CheckOperands.h"

#include "Parse/ResultCapture.h"

using namespace clang;

namespace livecxx {
namespace {

/// The last two parameters of `__livecxx_check`.
constexpr unsigned PatternArgument = 4, ConditionArgument = 5;

bool calls(const Expr *E, ArrayRef<StringRef> Names) {
  auto *Call = dyn_cast<CallExpr>(E);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  return Callee && llvm::is_contained(Names, Callee->getName());
}

class Recorder : public DynamicRecursiveASTVisitor {
public:
  Recorder(Sema &S, ResultCapture &Results) : S(S), Context(S.Context), Results(Results) {}

  bool VisitCallExpr(CallExpr *Check) override {
    if (!calls(Check, {"__livecxx_check"}))
      return true;
    Count = 0;
    Stmt *Condition = Check->getArg(ConditionArgument);
    // Below the conversion to `_Bool`, and the macro's own brackets.
    const std::string Pattern = describe(cast<ParenExpr>(cast<Expr>(Condition)->IgnoreImpCasts()));
    const QualType Type = Context.getStringLiteralArrayType(Context.CharTy, Pattern.size());
    Expr *Literal = StringLiteral::Create(Context, Pattern, StringLiteralKind::Ordinary,
                                          /*Pascal=*/false, Type, Check->getBeginLoc());
    Check->setArg(PatternArgument, convert(Literal, Check->getArg(PatternArgument)->getType()));
    return true;
  }

private:
  std::string describe(ParenExpr *Brackets) { return describe(*Brackets->child_begin()); }

  /// The text of `Node`, with `{}` for each operand that it is made to record.
  std::string describe(Stmt *&Node) {
    Expr *Written = cast<Expr>(Node)->IgnoreImpCasts();
    if (auto *Brackets = dyn_cast<ParenExpr>(Written);
        Brackets && isCondition(Brackets->IgnoreParenImpCasts()))
      return "(" + describe(Brackets) + ")";
    if (!isCondition(Written))
      return record(Node);
    auto Operand = Written->child_begin();
    if (isa<UnaryOperator>(Written))
      return "!" + describe(*Operand);
    auto *Call = dyn_cast<CallExpr>(Written);
    if (!Call) {
      const std::string Left = describe(*Operand++);
      return Left + " " + cast<BinaryOperator>(Written)->getOpcodeStr().str() + " " +
             describe(*Operand);
    }
    SmallVector<std::string> Arguments;
    for (Stmt *&Argument : llvm::drop_begin(Call->children()))
      Arguments.push_back(record(Argument));
    return (Call->getDirectCallee()->getName() + "(" + llvm::join(Arguments, ", ") + ")").str();
  }

  /// Whether the operands of `E` say more than its value does.
  static bool isCondition(const Expr *E) {
    if (auto *Binary = dyn_cast<BinaryOperator>(E))
      return Binary->isComparisonOp() || Binary->isLogicalOp();
    if (auto *Unary = dyn_cast<UnaryOperator>(E))
      return Unary->getOpcode() == UO_LNot;
    return calls(E, {"strcmp", "strncmp", "strcasecmp"});
  }

  /// Passes the operand through a function that keeps a copy. It is shown by the type that it was
  /// written with, so that a character or an enumerator reads as one.
  std::string record(Stmt *&Node) {
    Expr *Operand = cast<Expr>(Node), *Written = Operand->IgnoreParenImpCasts();
    const QualType Type = Operand->getType();
    QualType Shown = Type;
    StringRef Name = "__livecxx_real";
    if (Type->isPointerType()) {
      Name = "__livecxx_pointer";
      Shown = Written->getType()->isPointerType() ? Written->getType() : Type;
    } else if (Type->isIntegerType() && Context.getTypeSize(Type) <= 64) {
      Name = "__livecxx_integer";
      auto *Named = dyn_cast<DeclRefExpr>(Written);
      auto *Enum = Named ? dyn_cast<EnumDecl>(Named->getDecl()->getDeclContext()) : nullptr;
      Shown = isa<CharacterLiteral>(Written) ? Context.CharTy
              : Enum                         ? QualType(Context.getCanonicalTagType(Enum))
                                             : Written->getType().getAtomicUnqualifiedType();
    } else if (!Type->isRealFloatingType() || Type->isFloat128Type()) {
      return "?";
    }
    const SourceLocation Loc = Operand->getExprLoc();
    auto *Keep = cast<FunctionDecl>(
        S.LookupSingleName(S.TUScope, &Context.Idents.get(Name), Loc, Sema::LookupOrdinaryName));
    Expr *Arguments[] = {S.ActOnIntegerConstant(Loc, Count++).get(), Results.captureId(Shown, Loc),
                         convert(Operand, Keep->getReturnType())};
    Expr *Callee = S.BuildDeclRefExpr(Keep, Keep->getType(), VK_PRValue, Loc);
    Node = convert(S.BuildCallExpr(nullptr, Callee, Loc, Arguments, Loc).get(), Type);
    return "{}";
  }

  Expr *convert(Expr *E, QualType To) {
    const SourceLocation Loc = E->getExprLoc();
    return S.BuildCStyleCastExpr(Loc, Context.getTrivialTypeSourceInfo(To, Loc), Loc, E).get();
  }

  Sema &S;
  ASTContext &Context;
  ResultCapture &Results;
  unsigned Count = 0;
};

} // namespace

void recordCheckOperands(Sema &S, ResultCapture &Results, Decl *D) {
  DiagnosticsEngine &Engine = S.getDiagnostics();
  const bool WasIgnoring = Engine.getIgnoreAllWarnings();
  Engine.setIgnoreAllWarnings(true); // The casts are not the user's.
  Recorder(S, Results).TraverseDecl(D);
  Engine.setIgnoreAllWarnings(WasIgnoring);
}

} // namespace livecxx
