// Finds what `%timeit` must keep the optimiser from dropping.

#include "Query/Queries.h"

#include "clang/AST/StmtCXX.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

constexpr llvm::StringLiteral Opening = "void __livecxx_probe() {\n";

/// Whether the point of the statement `E` may be its value, and not its effect.
bool isForItsValue(const Expr *E) {
  E = E->IgnoreParenImpCasts();
  if (E->getType()->isVoidType() || E->getType()->isFunctionType())
    return false;
  if (const auto *Unary = dyn_cast<UnaryOperator>(E))
    return !Unary->isIncrementDecrementOp();
  if (const auto *Binary = dyn_cast<BinaryOperator>(E))
    return !Binary->isAssignmentOp();
  return true;
}

/// The statements directly inside `S`; a condition is none.
SmallVector<const Stmt *> substatements(const Stmt *S) {
  if (const auto *If = dyn_cast<IfStmt>(S))
    return {If->getThen(), If->getElse()};
  if (const auto *For = dyn_cast<ForStmt>(S))
    return {For->getBody()};
  if (const auto *For = dyn_cast<CXXForRangeStmt>(S))
    return {For->getBody()};
  if (const auto *While = dyn_cast<WhileStmt>(S))
    return {While->getBody()};
  if (const auto *Do = dyn_cast<DoStmt>(S))
    return {Do->getBody()};
  if (isa<CompoundStmt, CXXTryStmt>(S))
    return SmallVector<const Stmt *>(S->children());
  return {};
}

void addExpressions(const ASTContext &Ctx, const Stmt *S, json::Array &Out) {
  if (!S)
    return;
  for (const Stmt *Inner : substatements(S))
    addExpressions(Ctx, Inner, Out);
  if (const auto *Cast = dyn_cast<ExplicitCastExpr>(S); Cast && Cast->getCastKind() == CK_ToVoid)
    S = Cast->getSubExpr();
  if (const auto *E = dyn_cast<Expr>(S); E && isForItsValue(E)) {
    const SourceManager &SM = Ctx.getSourceManager();
    const CharSourceRange Range = Lexer::makeFileCharRange(
        CharSourceRange::getTokenRange(E->getSourceRange()), SM, Ctx.getLangOpts());
    if (Range.isValid())
      Out.push_back(json::Array{SM.getFileOffset(Range.getBegin()) - Opening.size(),
                                SM.getFileOffset(Range.getEnd()) - Opening.size()});
  }
}

} // namespace

json::Value findDiscardedValues(Frontend &F, const json::Object &Request) {
  const Decl *Function = parseProbe(F, Opening + Request.getString("code").value_or("") + "\n;}");
  if (!Function || !Function->getBody())
    return nullptr;
  json::Array Expressions, Variables;
  addExpressions(Function->getASTContext(), Function->getBody(), Expressions);
  for (Stmt *S : Function->getBody()->children())
    if (auto *Declarations = dyn_cast<DeclStmt>(S))
      for (Decl *D : Declarations->decls())
        forEachDeclared(D, [&](NamedDecl *Named) {
          if (isa<VarDecl, BindingDecl>(Named) && Named->getIdentifier())
            Variables.push_back(Named->getName());
        });
  return json::Object{{"expressions", std::move(Expressions)}, {"variables", std::move(Variables)}};
}

} // namespace livecxx
