#include "Parse/StatementParser.h"

#include "Basic/Catalog.h"
#include "Basic/Diagnostics.h"
#include "Basic/Internals.h"
#include "Lex/CellTokens.h"
#include "Parse/ResultCapture.h"
#include "Parse/TokenFeeder.h"

#include "clang/Basic/DiagnosticParse.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Sema/ScopeInfo.h"

using namespace clang;

namespace livecxx {
namespace {

bool startsCompoundStatement(const Token &T) {
  return T.isOneOf(tok::l_brace, tok::kw_if, tok::kw_else, tok::kw_for, tok::kw_while, tok::kw_do,
                   tok::kw_switch, tok::kw_case, tok::kw_default, tok::kw_try, tok::kw_return,
                   tok::kw_break, tok::kw_continue, tok::kw_goto, tok::kw_asm, tok::kw_co_return,
                   tok::code_completion) ||
         T.isAnnotation();
}

bool isDeclarativeOpenMP(const Token &Directive) {
  return !Directive.isAnnotation() && Directive.getIdentifierInfo() &&
         llvm::is_contained({"declare", "threadprivate", "requires", "begin", "end", "assumes"},
                            Directive.getIdentifierInfo()->getName());
}

/// The statement that ends `S`, through the bodies of loops and branches.
const Stmt *innermostLast(const Stmt *S) {
  const Stmt *Last = nullptr;
  if (isa<IfStmt, ForStmt, CXXForRangeStmt, WhileStmt, SwitchStmt>(S))
    for (const Stmt *Child : S->children())
      Last = Child ? Child : Last;
  return Last ? innermostLast(Last) : S;
}

} // namespace

const CallExpr *findCall(const Stmt *Root, llvm::function_ref<bool(const FunctionDecl *)> Matches) {
  for (SmallVector<const Stmt *> Pending{Root}; !Pending.empty();) {
    const Stmt *Node = Pending.pop_back_val();
    if (!Node || isa<LambdaExpr>(Node))
      continue;
    if (auto *Call = dyn_cast<CallExpr>(Node);
        Call && Call->getDirectCallee() && Matches(Call->getDirectCallee()))
      return Call;
    llvm::append_range(Pending, Node->children());
  }
  return nullptr;
}

bool StatementParser::isDeclaration(unsigned Begin) {
  switch (T[Begin].getKind()) {
  case tok::annot_pragma_openmp:
    return isDeclarativeOpenMP(T[Begin + 1]);
  case tok::annot_pragma_loop_hint:
  case tok::code_completion:
    return false;
  case tok::kw_asm:
    return T[Begin + 1].is(tok::l_paren) &&
           T.find(Begin + 2, {tok::colon, tok::coloncolon}) >= T.find(Begin + 2, tok::r_paren);
  case tok::l_square:
    if (T[Begin + 1].isNot(tok::l_square))
      return false;
    Begin = T.find(Begin + 1, tok::r_square) + 1;
    return !startsCompoundStatement(T[Begin]) && T[Begin].isNot(tok::semi);
  case tok::kw___extension__:
    return T[Begin + 1].isOneOf(tok::kw_typedef, tok::kw_extern, tok::kw_static, tok::kw_const,
                                tok::kw_struct, tok::kw_union, tok::kw_enum) ||
           T[Begin + 1].isSimpleTypeSpecifier(S.getLangOpts());
  case tok::kw_alignas:
  case tok::kw___attribute:
  case tok::kw_template:
  case tok::kw_extern:
  case tok::kw_namespace:
  case tok::kw_export:
  case tok::r_brace:
    return true;
  default:
    return T[Begin].isAnnotation() ||
           (!isFunctionalCast(Begin) && internals::isDeclarationStatement(P));
  }
}

bool StatementParser::isResult(unsigned Begin) const {
  bool IsLabel = T[Begin].is(tok::identifier) && T[Begin + 1].is(tok::colon);
  bool HasAttribute = T[Begin].is(tok::l_square) && T[Begin + 1].is(tok::l_square);
  return !startsCompoundStatement(T[Begin]) && !IsLabel && !HasAttribute &&
         T.isSupplied(T.find(Begin, tok::semi));
}

/// C++ reads `std::string(text)` as declaring `text`. At the end of a cell, it asks for a value.
bool StatementParser::isFunctionalCast(unsigned Begin) const {
  unsigned End = T.find(Begin, {tok::semi, tok::equal, tok::l_brace});
  if (!T.isSupplied(End) || T[End - 1].isNot(tok::r_paren) ||
      T[Begin].isOneOf(tok::kw_static_assert, tok::kw_typedef, tok::kw_using))
    return false;
  unsigned Open = T.find(Begin, tok::l_paren);
  for (unsigned Close; Open < End && (Close = T.find(Open + 1, tok::r_paren)) + 1 < End;)
    Open = T.find(Close + 1, tok::l_paren);
  if (Open >= End || Open == Begin || T[Open - 1].isOneOf(tok::r_paren, tok::r_square))
    return false;
  return T[Open - 1].isNot(tok::identifier) || Open - 1 == Begin || T[Open - 2].is(tok::coloncolon);
}

FunctionDecl *StatementParser::wrap(SourceLocation Loc, llvm::function_ref<void(Body &)> Fill) {
  ASTContext &Context = S.Context;
  std::string Name = Definitions.nameStatement();
  QualType Type = Context.getFunctionType(Context.VoidTy, {}, {});
  auto *Function = FunctionDecl::Create(Context, Context.getTranslationUnitDecl(), Loc, Loc,
                                        &Context.Idents.get(Name), Type,
                                        Context.getTrivialTypeSourceInfo(Type, Loc), SC_None);
  Function->addAttr(AsmLabelAttr::CreateImplicit(Context, Name));

  Parser::ParseScope Scope(&P, Scope::FnScope | Scope::DeclScope | Scope::CompoundStmtScope);
  S.ActOnStartOfFunctionDef(P.getCurScope(), Function);
  StmtResult Compound;
  {
    Sema::CompoundScopeRAII Braces(S);
    SmallVector<Stmt *> Filled;
    // `__func__` and Clang's messages name the function as it is called while it is parsed. So does
    // `std::source_location`, which is evaluated when the context around it ends.
    Function->setDeclName(&Context.Idents.get("main"));
    S.PushExpressionEvaluationContextForFunction(
        Sema::ExpressionEvaluationContext::PotentiallyEvaluated, Function);
    Fill(Filled);
    S.PopExpressionEvaluationContext();
    Function->setDeclName(&Context.Idents.get(Name));
    SourceLocation End = Filled.empty() ? Loc : Filled.back()->getEndLoc();
    Compound = S.ActOnCompoundStmt(Loc, End, Filled, /*isStmtExpr=*/false);
  }
  if (SourceLocation Return = S.getCurFunction()->FirstReturnLoc; Return.isValid()) {
    llvm::erase_if(Log.Entries,
                   [](LoggedDiagnostic &R) { return R.id() == diag::ext_return_has_expr; });
    Log.reportError(S.getDiagnostics(), Return, {"return_outside_function"});
  }
  Scope.Exit();
  S.ActOnFinishFunctionBody(Function, Compound.get());
  S.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(Function));
  return Function;
}

FunctionDecl *StatementParser::parse(unsigned Begin) {
  return wrap(T[Begin].getLocation(), [&](Body &Out) {
    if (isResult(Begin))
      return parseResult(Out);
    parseOne(Out);
    // A label and the `goto` that names it must share a function, as must `setjmp` and `longjmp`.
    auto JumpsAhead = [&](unsigned From) {
      return llvm::any_of(llvm::seq<unsigned>(From, T.size()),
                          [&](unsigned At) { return T[At].is(tok::kw_goto); });
    };
    const sema::FunctionScopeInfo &Info = *S.getCurFunction();
    if (Out.empty())
      return;
    const bool HasGoto =
        (Info.HasBranchIntoScope || isa<LabelStmt>(Out.front())) && JumpsAhead(Begin);
    if (!HasGoto && !findCall(Out.front(), std::mem_fn(&Decl::hasAttr<ReturnsTwiceAttr>)))
      return;
    for (unsigned At = Feeder.position(), Before = Begin;
         At != Before && At < T.size() && !isDeclaration(At) && !isResult(At);
         Before = std::exchange(At, Feeder.position()))
      parseOne(Out);
  });
}

void StatementParser::parseOne(Body &Out) {
  StmtResult Parsed = internals::parseStatement(P);
  if (!Parsed.isUsable())
    return;
  Out.push_back(Parsed.get());
  // The `;` that is supplied must not turn an unfinished `while (true)` into an endless loop.
  auto *Empty = dyn_cast<NullStmt>(innermostLast(Parsed.get()));
  if (Empty && Empty != Parsed.get() && T.isSupplied(T.size() - 1) &&
      Empty->getSemiLoc() == T[T.size() - 1].getLocation())
    S.Diag(Empty->getSemiLoc(), diag::err_expected_statement);
}

void StatementParser::parseResult(Body &Out) {
  ExprResult Result = P.ParseExpression();
  if (Result.isUsable() && !P.getCurToken().isOneOf(tok::semi, tok::eof)) {
    const Token &Before = T[Feeder.position() - 1];
    SourceLocation End = S.getLocForEndOfToken(Before.getLocation());
    S.Diag(End.isValid() ? End : Before.getLocation(), diag::err_expected_semi_after_expr)
        << FixItHint::CreateInsertion(End, ";");
  }
  P.SkipUntil(tok::eof);
  addResult(Out, Result);
}

void StatementParser::addResult(Body &Out, ExprResult Result) {
  if (Result.isUsable() && !S.getDiagnostics().hasErrorOccurred())
    Result = Results.wrap(Result.get());
  if (StmtResult Done = S.ActOnExprStmt(Result, /*DiscardedValue=*/false); Done.isUsable())
    Out.push_back(Done.get());
}

FunctionDecl *StatementParser::show(VarDecl *V) {
  return wrap(V->getLocation(), [&](Body &Out) {
    QualType Type = V->getType().getNonReferenceType();
    addResult(Out, S.BuildDeclRefExpr(V, Type, VK_LValue, V->getLocation()));
  });
}

FunctionDecl *StatementParser::callMain(FunctionDecl *Main) {
  SourceLocation Loc = Main->getLocation();
  return wrap(Loc, [&](Body &Out) {
    SmallVector<Expr *> Arguments;
    for (const ParmVarDecl *Parameter : Main->parameters()) // The runtime fills them in.
      Arguments.push_back(new (S.Context) ImplicitValueInitExpr(Parameter->getType()));
    Expr *Callee = S.BuildDeclRefExpr(Main, Main->getType(),
                                      S.getLangOpts().CPlusPlus ? VK_LValue : VK_PRValue, Loc);
    ExprResult Call = S.BuildCallExpr(S.getCurScope(), Callee, Loc, Arguments, Loc);
    if (StmtResult Done = S.ActOnExprStmt(Call, /*DiscardedValue=*/false); Done.isUsable())
      Out.push_back(Done.get());
  });
}

} // namespace livecxx
