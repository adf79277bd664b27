#include "Parse/RunTimeInitialisers.h"

#include "Basic/AbiTags.h"
#include "Basic/Internals.h"
#include "Parse/StatementParser.h"

#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {

/// CodeGen gives such a variable an undefined value, whatever its initialiser is, and the Emitter
/// makes that zero.
void defineAsZero(VarDecl *V) {
  V->addAttr(LoaderUninitializedAttr::CreateImplicit(V->getASTContext()));
}

void RunTimeInitialisers::parseDeclaration() {
  const Parser::DeclGroupPtrTy Group = internals::parseVariables(P, [&](Decl *D) {
    if (auto *V = dyn_cast_or_null<VarDecl>(D))
      parseInitialiser(V);
    else if (ExprResult Init = internals::parseInitialiser(P); Init.isUsable())
      S.AddInitializerToDecl(D, Init.get(), /*DirectInit=*/false); // for Clang's error
  });
  if (Group)
    S.getASTConsumer().HandleTopLevelDecl(Group.get());
}

void RunTimeInitialisers::parseInitialiser(VarDecl *V) {
  bool IsDynamic = false;
  FunctionDecl *Function = Statements.wrap(V->getLocation(), [&](StatementParser::Body &Out) {
    ExprResult Init = internals::parseInitialiser(P);
    if (!Init.isUsable()) {
      P.SkipUntil(tok::comma, Parser::StopAtSemi | Parser::StopBeforeMatch);
      return S.ActOnInitializerError(V);
    }
    auto Attach = [&] { S.AddInitializerToDecl(V, Init.get(), /*DirectInit=*/false); };
    // Each thread starts from the same image, which no function can compute.
    if (V->getTLSKind() || V->isConstexpr())
      return Attach();
    internals::ignoring(S.getDiagnostics(), diag::err_init_element_not_constant,
                        Init.get()->getExprLoc(), Attach);
    if (V->isInvalidDecl() || !V->hasInit() || V->getInit()->containsErrors())
      return;
    extendLiteralsIn(*V->getInitAddress());
    IsDynamic = !V->getInit()->isConstantInitializer(S.Context, /*ForRef=*/false);
    if (IsDynamic && V->hasFlexibleArrayInit(S.Context))
      S.Diag(V->getInit()->getExprLoc(), diag::err_init_element_not_constant);
    else if (IsDynamic)
      Out.push_back(assignment(V, V->getInit()));
  });
  if (IsDynamic) {
    defineAsZero(V);
    Functions[V] = Function;
  }
}

void RunTimeInitialisers::extendLiterals(FunctionDecl *Function) {
  // Any other statement is a block of its own, which ends the literals in it.
  if (Stmt *Body = Function->getBody(); Body && !S.getDiagnostics().hasErrorOccurred())
    for (Stmt *&Statement : Body->children())
      if (isa<Expr>(Statement))
        extendLiteralsIn(Statement);
}

/// Turns `(T){...}` into `*(storage = {...}, &storage)`, unless only its value is wanted.
void RunTimeInitialisers::extendLiteralsIn(Stmt *&Node) {
  if (!Node || isa<StmtExpr, UnaryExprOrTypeTraitExpr, ConstantExpr>(Node))
    return;
  Stmt *Parent = Node;
  if (auto *Load = dyn_cast<ImplicitCastExpr>(Node);
      Load && Load->getCastKind() == CK_LValueToRValue)
    if (auto *Copied = dyn_cast<CompoundLiteralExpr>(Load->getSubExpr()->IgnoreParens()))
      Parent = Copied;
  for (Stmt *&Child : Parent->children())
    extendLiteralsIn(Child);
  auto *Literal = dyn_cast<CompoundLiteralExpr>(Node);
  if (!Literal)
    return;

  ASTContext &Context = S.Context;
  const SourceLocation Loc = Literal->getBeginLoc();
  const QualType Type = Literal->getType(), Pointer = Context.getPointerType(Type);
  auto *Storage = VarDecl::Create(Context, Context.getTranslationUnitDecl(), Loc, Loc,
                                  &Context.Idents.get("(compound literal)"), Type,
                                  Context.getTrivialTypeSourceInfo(Type, Loc), SC_Static);
  defineAsZero(Storage);
  Tags.renew(Storage);
  S.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(Storage));
  Expr *Address = UnaryOperator::Create(Context, reference(Storage), UO_AddrOf, Pointer, VK_PRValue,
                                        OK_Ordinary, Loc, /*CanOverflow=*/false, {});
  Expr *Built =
      BinaryOperator::Create(Context, assignment(Storage, Literal->getInitializer()), Address,
                             BO_Comma, Pointer, VK_PRValue, OK_Ordinary, Loc, {});
  Expr *Object = UnaryOperator::Create(Context, Built, UO_Deref, Type, VK_LValue, OK_Ordinary, Loc,
                                       /*CanOverflow=*/false, {});
  Node = new (Context) ParenExpr(Loc, Literal->getEndLoc(), Object);
}

Expr *RunTimeInitialisers::reference(VarDecl *V) {
  return DeclRefExpr::Create(S.Context, {}, {}, V, /*RefersToEnclosingVariableOrCapture=*/false,
                             V->getLocation(), V->getType(), VK_LValue);
}

/// Built by hand: Sema would refuse an array, a constant and a list in braces. CodeGen takes all.
Expr *RunTimeInitialisers::assignment(VarDecl *V, Expr *Value) {
  return BinaryOperator::Create(S.Context, reference(V), Value, BO_Assign,
                                V->getType().getAtomicUnqualifiedType(), VK_PRValue, OK_Ordinary,
                                V->getLocation(), S.CurFPFeatureOverrides());
}

FunctionDecl *RunTimeInitialisers::takeAsStatement(VarDecl *V) {
  FunctionDecl *Function = std::exchange(Functions[V], nullptr);
  return Function ? Function : Statements.wrap(V->getLocation(), [](StatementParser::Body &) {});
}

void RunTimeInitialisers::schedule(const Cell &C) {
  ASTContext &Context = S.Context;
  for (auto [Position, E] : llvm::enumerate(C.Events))
    if (FunctionDecl *Function = Functions.lookup(E.Subject))
      Function->addAttr(ConstructorAttr::CreateImplicit(
          Context, IntegerLiteral::Create(Context, llvm::APInt(32, FirstPriority + Position),
                                          Context.IntTy, Function->getLocation())));
}

} // namespace livecxx
