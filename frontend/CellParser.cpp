#include "CellParser.h"

#include "Dependants.h"
#include "Diagnostics.h"
#include "Frontend.h"
#include "Headers.h"
#include "Hints.h"
#include "Internals.h"
#include "Lambdas.h"
#include "Macros.h"
#include "Names.h"
#include "Prelude.h"
#include "Redefinitions.h"
#include "Specialisations.h"

#include "clang/Basic/DiagnosticAST.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Basic/DiagnosticParse.h"
#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

/// Clang tries to evaluate the initialiser of every global. For `std::vector<int> v(1000000)` that
/// takes a second, and fails. So an item that cannot define a constant gets only this many steps.
constexpr unsigned QuickEvaluationSteps = 2000;

bool mayDefineConstant(const Tokens &T, unsigned Begin) {
  unsigned End = T.find(Begin, {tok::semi, tok::equal, tok::l_paren, tok::l_brace});
  return llvm::any_of(llvm::seq(Begin, End), [&](unsigned At) {
    return T[At].isOneOf(tok::kw_const, tok::kw_constexpr, tok::kw_constinit, tok::kw_consteval,
                         tok::kw_static_assert, tok::kw_template, tok::kw_struct, tok::kw_class,
                         tok::kw_union, tok::kw_enum, tok::kw_extern, tok::kw_namespace);
  });
}

bool isInLeadingQualifiedName(const Tokens &T, unsigned Begin, SourceLocation Loc) {
  for (unsigned At = Begin; T[At].is(tok::identifier) && T[At + 1].is(tok::coloncolon); At += 2)
    if (Loc == T[At].getLocation() || Loc == T[At + 2].getLocation())
      return true;
  return false;
}

/// Clang lists the instances of a variable template beside what the user wrote.
bool isWritten(const Decl *D) {
  auto *Instance = dyn_cast<VarTemplateSpecializationDecl>(D);
  return !D->isImplicit() && !D->isFromASTFile() &&
         (!Instance || Instance->isExplicitInstantiationOrSpecialization() ||
          isa<VarTemplatePartialSpecializationDecl>(D));
}

} // namespace

CellParser::CellParser(Frontend &F, Cell &C, FileID File)
    : F(F), C(C), P(F.parser()), S(F.sema()), T(F, File), Code(F, T), Earlier(F, C, T) {
  for (const Mend &M : C.Mends)
    Given.emplace(M.Token, M);
}

void CellParser::parse() {
  if (S.getDiagnostics().hasFatalErrorOccurred())
    return;
  C.Retired = F.macros().takeRetired();
  llvm::erase_if(F.log().Reports, [&](Report &R) {
    FullSourceLoc Previous = R.Notes.empty() ? FullSourceLoc() : R.Notes.front().getLocation();
    return R.id() == diag::ext_pp_macro_redef && isInUserCode(S.getSourceManager(), Previous) &&
           F.catalog().isEarlier(Previous);
  });

  T.feed(C.Mends);
  parseItems();
  F.names().favour(/*User=*/true);
  if (S.getPreprocessor().isCodeCompletionEnabled())
    return;
  Earlier.withdrawDropped();
  if (C.Mended || S.getDiagnostics().hasErrorOccurred())
    return;
  T.drain();
  runMain();
  if (Shown)
    C.Events.push_back({Event::Run, Code.show(Shown)});
  instantiate();
}

void CellParser::parseItems() {
  bool InNamespace = !S.CurContext->isTranslationUnit();
  while (P.getCurToken().isNot(tok::eof) && !(InNamespace && P.getCurToken().is(tok::r_brace))) {
    unsigned Begin = T.position();
    SourceLocation Start = P.getCurToken().getLocation();
    size_t FirstReport = F.log().Reports.size();
    bool IsUsers = isInUserCode(S.getSourceManager(), Start);
    F.names().favour(IsUsers);
    applyMends(Begin);
    const Item *I = nullptr;
    if (IsUsers) {
      Names::FavouredScope Favoured(F);
      I = parseUserItem(Begin);
    } else {
      parseWithClang();
    }
    if (IsUsers &&
        llvm::any_of(llvm::drop_begin(F.log().Reports, FirstReport), std::mem_fn(&Report::isError)))
      F.names().suspect(C, T, Begin, T.position());
    findMends(Begin, FirstReport, I);
    if (P.getCurToken().isNot(tok::eof) && P.getCurToken().getLocation() == Start)
      P.ConsumeAnyToken(/*ConsumeCodeCompletionTok=*/true);
  }
}

void CellParser::applyMends(unsigned Begin) {
  for (auto &[At, M] : llvm::make_range(Given.equal_range(Begin))) {
    if (M.What == Mend::Withdraw || M.What == Mend::Undefine)
      F.redefinitions().withdraw(C, reinterpret_cast<NamedDecl *>(M.Subject),
                                 /*Qualified=*/M.What == Mend::Undefine);
    else if (M.What == Mend::Respecialise)
      forgetInstance(F, C, reinterpret_cast<NamedDecl *>(M.Subject));
    else if (M.What == Mend::Favour)
      F.names().addFavoured(T[M.Subject].getIdentifierInfo());
    else if (M.What == Mend::Contest)
      F.names().contest(C, T[M.Subject].getIdentifierInfo());
  }
}

void CellParser::findMends(unsigned Begin, size_t FirstReport, const Item *I) {
  SmallVector<unsigned> RefusedCaptures;
  for (size_t Index = FirstReport; Index < F.log().Reports.size(); ++Index) {
    Report &R = F.log().Reports[Index];
    if (!R.isError() || std::exchange(R.Examined, true))
      continue;
    // Looking ahead leaves that name half annotated, and the parser stumbles on it again.
    R.Derails = isInLeadingQualifiedName(T, Begin, R.Main.getLocation());
    addHint(F, R);
    Earlier.mend(Begin, R);
    F.names().mend(C, T, Begin, R);
    if (R.note(diag::note_constexpr_step_limit_exceeded))
      C.mend({Mend::FullEvaluation, Begin});
    if (R.id() == diag::err_capture_non_automatic_variable ||
        R.id() == diag::err_ambiguous_reference)
      if (std::optional<unsigned> At = T.indexOf(R.Main.getLocation()); At && isCapture(T, *At))
        RefusedCaptures.push_back(*At);
  }
  if (I)
    mendCaptures(F, C, T, *I, RefusedCaptures);
}

const Item *CellParser::parseUserItem(unsigned Begin) {
  if (P.getCurToken().is(tok::semi)) {
    P.ConsumeToken();
    return nullptr;
  }
  if (parseNamespace(Begin))
    return nullptr;
  if (const Item *Same = Earlier.findUnchanged(Begin)) {
    skipTo(Begin + Same->ReusableTokens);
    if (!Same->ReusesTypeOnly || P.getCurToken().is(tok::semi)) {
      noteLast(*Same, Begin + Same->ReusableTokens);
      return nullptr;
    }
    Token Type;
    Type.startToken();
    Type.setKind(tok::annot_typename);
    Type.setAnnotationRange(T[Begin].getLocation());
    auto *Tag = cast<TagDecl>(Same->Decls.front());
    Type.setAnnotationValue(ParsedType::make(S.Context.getTagType(ElaboratedTypeKeyword::None,
                                                                  std::nullopt, Tag, false))
                                .getAsOpaquePtr());
    internals::pushToken(P, Type);
    return parseDeclaration(Begin);
  }
  Earlier.makeWay(Begin);
  if (!S.CurContext->isTranslationUnit() || Code.isDeclaration(Begin))
    return parseDeclaration(Begin);

  if (Code.isResult(Begin))
    runMain();
  size_t FirstReport = F.log().Reports.size();
  FunctionDecl *Function = Code.parse(Begin);
  unsigned End = std::max(T.position(), Begin + 1);
  // In a notebook, a last `x;` is how one asks not to see a value.
  if (auto &Reports = F.log().Reports; End == T.size() && Reports.size() == FirstReport + 1 &&
                                       Reports.back().id() == diag::warn_unused_expr)
    Reports.pop_back();
  return addStatement(Function, {T[Begin].getLocation(), T[End - 1].getLocation()});
}

/// Parses a plain namespace here, so that its members are items too.
bool CellParser::parseNamespace(unsigned Begin) {
  bool IsInline = T[Begin].is(tok::kw_inline);
  unsigned Keyword = Begin + IsInline, Brace = Keyword + 1;
  if (T[Keyword].isNot(tok::kw_namespace))
    return false;
  if (T[Brace].is(tok::identifier))
    for (++Brace; T[Brace].is(tok::coloncolon) && T[Brace + 1].is(tok::identifier);)
      Brace += 2;
  if (T[Brace].isNot(tok::l_brace))
    return false;

  size_t FirstReport = F.log().Reports.size();
  std::deque<Parser::ParseScope> Scopes;
  SmallVector<Decl *> Opened;
  for (unsigned Name = Keyword + 1; Opened.empty() || Name < Brace; Name += 2) {
    Scopes.emplace_back(&P, Scope::DeclScope);
    UsingDirectiveDecl *Implicit = nullptr;
    Opened.push_back(S.ActOnStartNamespaceDef(
        P.getCurScope(), IsInline ? T[Begin].getLocation() : SourceLocation(),
        T[Keyword].getLocation(), T[Name].getLocation(), T[Name].getIdentifierInfo(),
        T[Brace].getLocation(), ParsedAttributesView::none(), Implicit, !Opened.empty()));
    if (auto *Namespace = cast<NamespaceDecl>(Opened.back()); !F.catalog().entityOf(Namespace))
      F.catalog().addEntity(Namespace);
  }
  findMends(Begin, FirstReport, nullptr);
  skipTo(Brace + 1);
  parseItems();
  SourceLocation Close = P.getCurToken().getLocation();
  if (P.getCurToken().is(tok::r_brace)) {
    P.ConsumeAnyToken();
  } else {
    S.Diag(Close, diag::err_expected) << tok::r_brace;
    S.Diag(T[Brace].getLocation(), diag::note_matching) << tok::l_brace;
  }
  for (Decl *Namespace : llvm::reverse(Opened)) {
    Scopes.pop_back();
    S.ActOnFinishNamespaceDef(Namespace, Close);
  }
  return true;
}

const Item *CellParser::parseDeclaration(unsigned Begin) {
  Item Parsed;
  Parsed.Context = S.CurContext;
  LangOptions &Language = F.compiler().getLangOpts();
  const unsigned FullSteps = Language.ConstexprStepLimit;
  if (!mayDefineConstant(T, Begin) &&
      !llvm::is_contained(C.Mends, Mend{Mend::FullEvaluation, Begin}))
    Language.ConstexprStepLimit = QuickEvaluationSteps;
  Parsed.Decls = parseWithClang();
  Language.ConstexprStepLimit = FullSteps;
  unsigned End = std::max(T.position(), Begin + 1);
  Parsed.Range = {T[Begin].getLocation(), T[End - 1].getLocation()};
  Item &I = Earlier.record(std::move(Parsed), Begin, End);
  for (Decl *Written : I.Decls)
    forEachDeclared(Written, [&](NamedDecl *D) { F.names().review(C, T, Begin, D); });
  F.redefinitions().adopt(C, I, T.macrosIn(Begin, End));
  if (!S.CurContext->isTranslationUnit())
    T.resolveScopes();
  noteLast(I, End);
  return &I;
}

/// Notes what the declaration `I`, which ends at `End`, leaves for the end of the cell.
void CellParser::noteLast(const Item &I, unsigned End) {
  if (I.Decls.empty())
    return;
  auto *Function = dyn_cast<FunctionDecl>(I.Decls.back());
  auto IsCall = [&](unsigned At) {
    return T[At].is(tok::identifier) && T[At].getIdentifierInfo()->isStr("main") &&
           T[At + 1].is(tok::l_paren) && !T[At - 1].isOneOf(tok::period, tok::arrow);
  };
  if (Function && Function->isMain() && Function->isThisDeclarationADefinition() &&
      llvm::none_of(llvm::seq<unsigned>(End, T.size()), IsCall))
    Main = Function;
  auto *Variable = dyn_cast<VarDecl>(I.Decls.back());
  if (Variable && T.isSupplied(End - 1) && Variable->isThisDeclarationADefinition() &&
      !Variable->isTemplated() && !isa<DecompositionDecl>(Variable) && !I.ReusesTypeOnly)
    Shown = Variable;
}

SmallVector<Decl *, 1> CellParser::parseWithClang() {
  DeclContext *Context = S.CurContext;
  Decl *Last = internals::lastDeclaration(Context);
  Parser::DeclGroupPtrTy Group;
  auto State = Sema::ModuleImportState::NotACXX20Module;
  P.ParseTopLevelDecl(Group, State);
  if (Group)
    S.getASTConsumer().HandleTopLevelDecl(Group.get());

  // The group leaves some out, such as the class in `struct S {} s;`.
  SmallVector<Decl *, 1> Written;
  for (Decl *D = Last ? Last->getNextDeclInContext() : *Context->noload_decls_begin(); D;
       D = D->getNextDeclInContext())
    if (isWritten(D))
      Written.push_back(D);
  return Written;
}

const Item *CellParser::addStatement(FunctionDecl *Function, SourceRange Range) {
  C.Events.push_back({Event::Run, Function});
  F.redefinitions().adoptStatement(C, Function->getBody());
  return &F.catalog().addItem(
      {.Range = Range, .Context = S.CurContext, .Decls = {Function}, .IsStatement = true});
}

void CellParser::skipTo(unsigned End) {
  while (P.getCurToken().isNot(tok::eof) && T.position() < End)
    P.ConsumeAnyToken();
}

void CellParser::runMain() {
  if (FunctionDecl *Function = std::exchange(Main, nullptr); Function && !Function->isInvalidDecl())
    C.Events.push_back({Event::Run, Code.callMain(Function)});
}

/// Does what Clang leaves for the end of the translation unit.
void CellParser::instantiate() {
  size_t FirstReport = F.log().Reports.size();
  finishInstantiations(S);
  for (const Report &R : ArrayRef(F.log().Reports).drop_front(FirstReport))
    if (R.id() == diag::err_ovl_ambiguous_call)
      F.names().mend(C, T, 0, R);
  if (!S.getDiagnostics().hasErrorOccurred())
    F.dependants().refresh(C);
  renewReplacements();
}

} // namespace livecxx
