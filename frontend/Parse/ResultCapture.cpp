#include "Parse/ResultCapture.h"

using namespace clang;

namespace livecxx {
namespace {

/// The kernel's `Message.RESULT`.
constexpr uint64_t ResultMessage = 0;

Expr *number(ASTContext &Ctx, uint64_t N, SourceLocation Loc) {
  return IntegerLiteral::Create(Ctx, llvm::APInt(64, N), Ctx.UnsignedLongTy, Loc);
}

bool isStream(QualType T) {
  const CXXRecordDecl *Record = T->getAsCXXRecordDecl();
  if (!Record || !Record->hasDefinition())
    return false;
  return !Record->getDefinition()->forallBases([](const CXXRecordDecl *Base) {
    return !(Base->isInStdNamespace() && Base->getName() == "ios_base");
  });
}

/// Makes \p E an lvalue that has an address. Classes and arrays stay where they are. The rest is
/// copied, since a bit-field or a vector's lane has no address, and a constant may have no storage.
ExprResult addressable(Sema &S, Expr *E) {
  QualType T = E->getType();
  if (!T->isRecordType() && (!T->isConstantArrayType() || T->isVariablyModifiedType())) {
    ExprResult Copy = S.DefaultFunctionArrayLvalueConversion(E);
    if (Copy.isInvalid())
      return Copy;
    E = Copy.get();
  }
  if (E->isPRValue())
    return S.CreateMaterializeTemporaryExpr(E->getType(), E, /*BoundToLvalueReference=*/true);
  return S.ImpCastExprToType(E, E->getType(), CK_NoOp, VK_LValue);
}

FunctionDecl *sendFunction(Sema &S) {
  LookupResult Found(S, &S.Context.Idents.get("__livecxx_send"), {}, Sema::LookupOrdinaryName);
  S.LookupQualifiedName(Found, S.Context.getTranslationUnitDecl());
  return Found.getAsSingle<FunctionDecl>();
}

} // namespace

Expr *ResultCapture::captureId(QualType T, SourceLocation Loc) {
  return number(S.Context, Types.insert(T.getCanonicalType().getTypePtr()), Loc);
}

ExprResult ResultCapture::wrap(Expr *Result) {
  ExprResult Checked = S.CheckPlaceholderExpr(Result);
  if (Checked.isInvalid())
    return Checked;
  Result = Checked.get();
  SourceLocation Loc = Result->getExprLoc();
  FunctionDecl *Send = sendFunction(S);
  if (!Send || Result->containsErrors() || Result->getType()->isVoidType())
    return Result;
  // The class behind a reference may not have been instantiated yet.
  if (S.isCompleteType(Loc, Result->getType()) && isStream(Result->getType()))
    return Result;

  ExprResult Object = addressable(S, Result);
  if (Object.isInvalid())
    return Object;
  // Built by hand: Sema would call a class's own `operator&`, and refuse a temporary.
  ASTContext &Ctx = S.Context;
  QualType T = Object.get()->getType();
  Expr *Address = UnaryOperator::Create(Ctx, Object.get(), UO_AddrOf, Ctx.getPointerType(T),
                                        VK_PRValue, OK_Ordinary, Loc, false, {});
  Address = S.ImpCastExprToType(Address, Send->getParamDecl(2)->getType(), CK_BitCast).get();
  Expr *Args[] = {number(Ctx, ResultMessage, Loc), captureId(T, Loc), Address};
  Expr *Callee = S.BuildDeclRefExpr(Send, Send->getType(), VK_LValue, Loc);
  return S.BuildCallExpr(nullptr, Callee, Result->getBeginLoc(), Args, Result->getEndLoc());
}

bool ResultCapture::isTypeId(const FunctionDecl *F) {
  return F->getIdentifier() && F->getName() == "type_id" && F->getPrimaryTemplate() &&
         F->getQualifiedNameAsString() == "__livecxx::type_id";
}

void ResultCapture::noteInstance(FunctionDecl *Instance) {
  if (!isTypeId(Instance))
    return;
  if (auto *Body = dyn_cast_or_null<CompoundStmt>(Instance->getBody())) {
    QualType T = Instance->getTemplateSpecializationArgs()->get(0).getAsType();
    cast<ReturnStmt>(Body->body_front())->setRetValue(captureId(T, Instance->getLocation()));
  }
}

void ResultCapture::replaceTypeIdCalls(FunctionDecl *Function) {
  const IdentifierInfo &Name = S.Context.Idents.get("__livecxx_type_id");
  if (!Name.getFETokenInfo()) // Nothing has declared it.
    return;
  SmallVector<Stmt *> Pending{Function->getBody()};
  while (!Pending.empty())
    for (Stmt *&Child : Pending.pop_back_val()->children()) {
      auto *Call = dyn_cast_or_null<CallExpr>(Child);
      const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
      if (Callee && Callee->getIdentifier() == &Name && Call->getNumArgs() == 1) {
        if (QualType T = Call->getArg(0)->IgnoreImpCasts()->getType()->getPointeeType();
            !T.isNull())
          Child = captureId(T, Call->getExprLoc());
      } else if (Child) {
        Pending.push_back(Child);
      }
    }
}

QualType ResultCapture::typeOf(uint64_t Id) const {
  return Id >= 1 && Id <= Types.size() ? QualType(Types[Id], 0) : QualType();
}

} // namespace livecxx
