#include "Parse/CellParser.h"

#include "Basic/Diagnostics.h"
#include "Basic/Internals.h"
#include "Lex/LibraryIncludes.h"
#include "Lex/MacroTracker.h"
#include "Parse/CheckOperands.h"
#include "Parse/HintFacts.h"
#include "Parse/LambdaCaptures.h"
#include "Parse/NameShadowing.h"
#include "Parse/RunTimeArrays.h"
#include "Redefine/DependentInstances.h"
#include "Redefine/ObjectLifetime.h"
#include "Redefine/Redefinitions.h"
#include "Redefine/Specialisations.h"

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

bool mayDefineConstant(const CellTokens &T, unsigned Begin) {
  unsigned End = T.find(Begin, {tok::semi, tok::equal, tok::l_paren, tok::l_brace});
  return llvm::any_of(llvm::seq(Begin, End), [&](unsigned At) {
    return T[At].isOneOf(tok::kw_const, tok::kw_constexpr, tok::kw_constinit, tok::kw_consteval,
                         tok::kw_static_assert, tok::kw_template, tok::kw_struct, tok::kw_class,
                         tok::kw_union, tok::kw_enum, tok::kw_extern, tok::kw_namespace);
  });
}

bool isInLeadingQualifiedName(const CellTokens &T, unsigned Begin, SourceLocation Loc) {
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

CellParser::CellParser(const ParseContext &Context, Cell &C, FileID File)
    : ParseContext(Context), C(C), S(P.getActions()),
      T(S.PP, File, C, Macros, Libraries, Generated, Log), Feeder(P, Definitions, T),
      Statements(P, Log, Definitions, Results, T, Feeder),
      Rules(LanguageRules::create({P, Log, Definitions, Tags, Statements, T, C})),
      Earlier(S, Definitions, Replacer, C, T, FirstAllocation), Dropped(S, Definitions, C),
      Main(S, Log, Definitions, T, C) {
  // A function that is declared afresh must still be whole then, so those fixups come first.
  for (const Fixup &Each : C.Fixups)
    Given.emplace_hint(Each.What == Fixup::Redeclare ? Given.lower_bound(Each.Token) : Given.end(),
                       Each.Token, Each);
}

void CellParser::parse() {
  if (S.getDiagnostics().hasFatalErrorOccurred())
    return;
  C.Retired = Macros.takeRetired();
  llvm::erase_if(Log.Entries, [&](LoggedDiagnostic &Logged) {
    FullSourceLoc Previous =
        Logged.Notes.empty() ? FullSourceLoc() : Logged.Notes.front().getLocation();
    return Logged.id() == diag::ext_pp_macro_redef &&
           isInUserCode(S.getSourceManager(), Previous) && Definitions.isEarlier(Previous);
  });

  for (Entity *E : C.Deleted)
    if (E->Decl)
      Replacer.remove(C, *E);
  if (C.Source.IsFile)
    Replacer.beginFile(C, T);
  Feeder.feed(C.Fixups);
  if (T.size() == 0)
    applyFixups(0);
  parseItems();
  Libraries.reach(T.size());
  Names.switchSide(/*ToUser=*/true);
  // Clang takes the end of the cell for a statement that follows the last.
  llvm::erase_if(Log.Entries, [&](const LoggedDiagnostic &Logged) {
    return Logged.id() == diag::warn_misleading_indentation &&
           Logged.Main.getLocation() == T[T.size()].getLocation();
  });
  if (S.getPreprocessor().isCodeCompletionEnabled())
    return;
  Rules->finishCell();
  Main.finishCell();
  Dropped.find(Headers);
  if (C.NeedsRetry || S.getDiagnostics().hasErrorOccurred())
    return;
  LIVECXX_ASSERT(S.CurContext->isTranslationUnit(), "a cell with no errors has left a scope open");
  Feeder.drain();
  if (C.IsTest && !S.getLangOpts().CPlusPlus)
    for (const Item &I : Definitions.items())
      for (Decl *D : I.Cell == Definitions.cell() ? ArrayRef(I.Decls) : ArrayRef<Decl *>())
        recordCheckOperands(S, Results, D);
  runMain();
  if (Shown)
    C.Events.push_back({Event::Run, Statements.show(Shown)});
  instantiate();
  Replacer.endFile(C);
  if (!C.IsHelper)
    Objects.release(C);
}

void CellParser::parseItems() {
  bool InNamespace = !S.CurContext->isTranslationUnit();
  while (P.getCurToken().isNot(tok::eof) && !(InNamespace && P.getCurToken().is(tok::r_brace))) {
    unsigned Begin = Feeder.position();
    Libraries.reach(Begin);
    SourceLocation Start = P.getCurToken().getLocation();
    size_t FirstLogged = Log.Entries.size();
    bool IsUsers = !C.IsProgram && isInUserCode(S.getSourceManager(), Start);
    Names.switchSide(IsUsers);
    applyFixups(Begin);
    const Item *I = nullptr;
    if (IsUsers) {
      NameShadowing::FavouredScope Favoured(P, Names);
      I = parseUserItem(Begin);
    } else {
      for (Decl *D : parseWithClang(Begin))
        Main.noteDeclaration(D, Feeder.position());
    }
    if (IsUsers && llvm::any_of(llvm::drop_begin(Log.Entries, FirstLogged),
                                std::mem_fn(&LoggedDiagnostic::isError)))
      Names.fixSuspects(C, T, Begin, Feeder.position());
    findFixups(Begin, FirstLogged, I);
    if (P.getCurToken().isNot(tok::eof) && P.getCurToken().getLocation() == Start)
      P.ConsumeAnyToken(/*ConsumeCodeCompletionTok=*/true);
  }
}

void CellParser::applyFixups(unsigned Begin) {
  for (const Fixup &Each : llvm::make_second_range(llvm::make_range(Given.equal_range(Begin)))) {
    if (auto *ID = std::get_if<GlobalDeclID>(&Each.Subject))
      Templates.forgetInstance(
          C, cast<NamedDecl>(S.Context.getExternalSource()->GetExternalDecl(*ID)));
    else if (Each.What == Fixup::Respecialise)
      Templates.forgetInstance(C, Each.declaration());
    else if (std::holds_alternative<NamedDecl *>(Each.Subject))
      Earlier.withdraw(Begin, Each);
    else if (Each.What == Fixup::Favour)
      Names.favour(T[Each.nameToken()].getIdentifierInfo());
    else if (Each.What == Fixup::Contest)
      Names.contest(C, T[Each.nameToken()].getIdentifierInfo(),
                    T[Each.nameToken() - 1].isOneOf(tok::kw_struct, tok::kw_union, tok::kw_enum));
  }
}

void CellParser::findFixups(unsigned Begin, size_t FirstLogged, const Item *I) {
  SmallVector<unsigned> RefusedCaptures;
  for (size_t Index = FirstLogged; Index < Log.Entries.size(); ++Index) {
    LoggedDiagnostic &Logged = Log.Entries[Index];
    if (!Logged.isError() || std::exchange(Logged.Examined, true))
      continue;
    // Looking ahead leaves that name half annotated, and the parser stumbles on it again.
    Logged.Derails = isInLeadingQualifiedName(T, Begin, Logged.Main.getLocation());
    addHint(S, Definitions, Logged);
    if (C.IsProgram)
      continue;
    if (I)
      locateRunTimeArray(S.getSourceManager(), T, Begin, *I, Logged);
    Earlier.fixConflict(Begin, I, Logged);
    Names.fixClash(C, T, Begin, Logged);
    if (Logged.note(diag::note_constexpr_step_limit_exceeded))
      C.addFixup({Fixup::FullEvaluation, Begin});
    if (Logged.id() == diag::err_capture_non_automatic_variable ||
        Logged.id() == diag::err_ambiguous_reference)
      if (std::optional<unsigned> At = T.indexOf(Logged.Main.getLocation());
          At && isCapture(T, *At))
        RefusedCaptures.push_back(*At);
  }
  if (I)
    fixCaptures(Definitions, C, T, *I, RefusedCaptures);
}

const Item *CellParser::parseUserItem(unsigned Begin) {
  if (P.getCurToken().is(tok::semi)) {
    P.ConsumeToken();
    return nullptr;
  }
  if (parseNamespace(Begin) || parseLinkageBlock(Begin))
    return nullptr;
  if (Item *Same = Earlier.findUnchanged(Begin)) {
    if (T.isInCell(Begin))
      Dropped.noteItem(*Same, Begin);
    for (Decl *D : ArrayRef(Same->Decls).take_front(Same->ReusesTypeOnly ? 1 : Same->Decls.size()))
      if (!C.IsEdit)
        Objects.restartStatics(C, D);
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
  Earlier.withdrawPredicted(Begin);
  if (!S.CurContext->isTranslationUnit() || Rules->startsDeclaration(Begin) ||
      Statements.isDeclaration(Begin))
    return parseDeclaration(Begin);

  if (Statements.isResult(Begin))
    runMain();
  size_t FirstLogged = Log.Entries.size();
  FunctionDecl *Function = Statements.parse(Begin);
  Rules->reviewStatement(Function);
  unsigned End = std::max(Feeder.position(), Begin + 1);
  // In a notebook, a last `x;` is how one asks not to see a value.
  if (auto &Entries = Log.Entries; End == T.size() && Entries.size() == FirstLogged + 1 &&
                                   Entries.back().id() == diag::warn_unused_expr)
    Entries.pop_back();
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

  size_t FirstLogged = Log.Entries.size();
  std::deque<Parser::ParseScope> Scopes;
  SmallVector<Decl *> Opened;
  for (unsigned Name = Keyword + 1; Opened.empty() || Name < Brace; Name += 2) {
    Scopes.emplace_back(&P, Scope::DeclScope);
    UsingDirectiveDecl *Implicit = nullptr;
    Opened.push_back(S.ActOnStartNamespaceDef(
        P.getCurScope(), IsInline ? T[Begin].getLocation() : SourceLocation(),
        T[Keyword].getLocation(), T[Name].getLocation(), T[Name].getIdentifierInfo(),
        T[Brace].getLocation(), ParsedAttributesView::none(), Implicit, !Opened.empty()));
    if (auto *Namespace = cast<NamespaceDecl>(Opened.back()); !Definitions.entityOf(Namespace))
      Definitions.addEntity(Namespace);
  }
  findFixups(Begin, FirstLogged, nullptr);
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

/// The same for an `extern "C" {` around the text of a user's header, so that an edit inside it
/// spares the other members.
bool CellParser::parseLinkageBlock(unsigned Begin) {
  if (T[Begin].isNot(tok::kw_extern) || T[Begin + 1].isNot(tok::string_literal) ||
      T[Begin + 2].isNot(tok::l_brace) || T.isInCell(Begin + 3) ||
      (T.isInCell(Begin) && !isInUserCode(S.getSourceManager(), T[Begin + 3].getLocation())))
    return false;
  ExprResult Language = S.ActOnUnevaluatedStringLiteral(T[Begin + 1]);
  if (Language.isInvalid())
    return false;
  Parser::ParseScope Scope(&P, Scope::DeclScope);
  Decl *Block = S.ActOnStartLinkageSpecification(P.getCurScope(), T[Begin].getLocation(),
                                                 Language.get(), T[Begin + 2].getLocation());
  if (!Block)
    return false;
  skipTo(Begin + 3);
  parseItems();
  SourceLocation Close = P.getCurToken().getLocation();
  if (P.getCurToken().is(tok::r_brace))
    P.ConsumeAnyToken();
  else
    S.Diag(Close, diag::err_expected) << tok::r_brace;
  S.ActOnFinishLinkageSpecification(P.getCurScope(), Block, Close);
  return true;
}

const Item *CellParser::parseDeclaration(unsigned Begin) {
  Item Parsed;
  Parsed.Context = S.CurContext;
  auto &Language = const_cast<LangOptions &>(S.getLangOpts());
  const unsigned FullSteps = Language.ConstexprStepLimit;
  if (!mayDefineConstant(T, Begin) &&
      !llvm::is_contained(C.Fixups, Fixup{Fixup::FullEvaluation, Begin}))
    Language.ConstexprStepLimit = QuickEvaluationSteps;
  Parsed.Decls = parseWithClang(Begin);
  Language.ConstexprStepLimit = FullSteps;
  unsigned End = std::max(Feeder.position(), Begin + 1);
  Parsed.Range = {T[Begin].getLocation(), T[End - 1].getLocation()};
  Rules->reviewDeclaration(Parsed, Begin);
  Item &I = Earlier.record(std::move(Parsed), Begin, End);
  for (Decl *Written : I.Decls)
    forEachDeclared(Written, [&](NamedDecl *D) { Names.fixSilentClash(C, T, Begin, D); });
  const size_t FirstSuccession = C.Successions.size();
  Replacer.adopt(C, I, T.macrosIn(Begin, End));
  for (Succession &Added : llvm::drop_begin(C.Successions, FirstSuccession))
    Added.From = Earlier.whereInForce(I);
  if (T.isInCell(Begin))
    Dropped.noteItem(I, Begin);
  if (!S.CurContext->isTranslationUnit())
    Feeder.resolveScopes();
  noteLast(I, End);
  return &I;
}

/// Notes what the declaration `I`, which ends at `End`, leaves for the end of the cell.
void CellParser::noteLast(const Item &I, unsigned End) {
  if (I.Decls.empty())
    return;
  Main.noteDeclaration(I.Decls.back(), End);
  auto *Variable = dyn_cast<VarDecl>(I.Decls.back());
  if (Variable && T.isSupplied(End - 1) && Variable->isThisDeclarationADefinition() &&
      !Variable->isTemplated() && !isa<DecompositionDecl>(Variable) && !I.ReusesTypeOnly)
    Shown = Variable;
}

SmallVector<Decl *, 1> CellParser::parseWithClang(unsigned Begin) {
  DeclContext *Context = S.CurContext;
  Decl *Last = internals::lastDeclaration(Context);
  Parser::DeclGroupPtrTy Group;
  auto State = Sema::ModuleImportState::NotACXX20Module;
  if (C.IsProgram || !Rules->parseDeclaration(Begin))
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
  return &Definitions.addItem(
      {.Range = Range, .Context = S.CurContext, .Decls = {Function}, .IsStatement = true});
}

void CellParser::skipTo(unsigned End) {
  while (P.getCurToken().isNot(tok::eof) && Feeder.position() < End)
    P.ConsumeAnyToken();
}

void CellParser::runMain() {
  if (FunctionDecl *Function = Main.takeDue())
    C.Events.push_back({Event::Run, Statements.callMain(Function)});
}

/// Does what Clang leaves for the end of the translation unit.
void CellParser::instantiate() {
  size_t FirstLogged = Log.Entries.size();
  C.Instantiate();
  for (const LoggedDiagnostic &Logged : ArrayRef(Log.Entries).drop_front(FirstLogged))
    if (Logged.id() == diag::err_ovl_ambiguous_call && !C.IsProgram)
      Names.fixClash(C, T, 0, Logged);
  if (!S.getDiagnostics().hasErrorOccurred())
    Dependents.refresh(C);
  Templates.renewReplacements();
}

} // namespace livecxx
