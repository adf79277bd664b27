#include "Parse/Language.h"

#include "Basic/AbiTags.h"
#include "Basic/Catalog.h"
#include "Basic/Diagnostics.h"
#include "Lex/CellTokens.h"
#include "Parse/HintFacts.h"
#include "Parse/RunTimeInitialisers.h"
#include "Parse/StatementParser.h"
#include "Redefine/Uses.h"

#include "clang/Basic/Builtins.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

bool isTentative(const VarDecl *V) {
  return V->isThisDeclarationADefinition() == VarDecl::TentativeDefinition;
}

/// Each cell is the end of a translation unit to C, and yet the next goes on with the same one.
class CRules final : public LanguageRules, LanguageRules::Parts {
public:
  explicit CRules(const Parts &Given)
      : Parts(Given), S(P.getActions()), Initialisers(P, Statements, Tags) {
    // In incremental C, Sema forgets no local name when its scope ends. Only the preprocessor needs
    // that mode, and it has read the whole cell by now.
    S.PP.enableIncrementalProcessing(false);
  }

  bool startsDeclaration(unsigned Begin) const override {
    return T[Begin].is(tok::identifier) &&
           (T[Begin + 1].is(tok::identifier) || definesWithImplicitInt(Begin));
  }

  bool parseDeclaration(unsigned Begin) override {
    if (T[Begin].is(tok::kw_void) && T[Begin + 1].is(tok::identifier))
      guessVoid(T[Begin + 1].getIdentifierInfo());
    if (!T.isInCell(Begin))
      return false;
    // These are for local variables, as the top-level ones would be in `main`.
    if (T[Begin].is(tok::kw_register) || (T[Begin].is(tok::kw_auto) && !S.getLangOpts().C23))
      P.ConsumeToken();
    if (!hasInitialiser(Begin))
      return false;
    Initialisers.parseDeclaration();
    return true;
  }

  void reviewDeclaration(const Item &I, unsigned Begin) override {
    for (Decl *D : I.Decls) {
      if (auto *Variable = dyn_cast<VarDecl>(D); Variable && isTentative(Variable))
        reviewTentative(Variable, Begin);
      else if (Variable && Variable->hasInit())
        refuseUseOfFrame(Variable->getInit(), /*IsStatement=*/false);
      else if (auto *Function = dyn_cast<FunctionDecl>(D); Function && Function->hasBody())
        reviewFunction(Function, Begin);
    }
  }

  void reviewStatement(FunctionDecl *Function) override {
    nameStatics(Function);
    if (const Stmt *Body = Function->getBody())
      for (const Stmt *Statement : Body->children())
        if (isa<Expr>(Statement))
          refuseUseOfFrame(Statement, /*IsStatement=*/true);
    Initialisers.extendLiterals(Function);
  }

  void finishCell() override {
    // The prelude has asked for every feature of the C library.
    llvm::erase_if(Log.Entries, [](const LoggedDiagnostic &Logged) {
      return Logged.id() == diag::ext_pp_macro_redef && Logged.Name &&
             Logged.Name->getName().starts_with("_") && Logged.Name->getName().ends_with("_SOURCE");
    });
    redirectEarlyCalls();
    refuseUndeclaredCalls();
    refuseMixedDefinitions();
    completeTentatives();
    joinDefinitions();
    Initialisers.schedule(C);
    S.PP.enableIncrementalProcessing();
  }

private:
  /// `main() {`, or `square(x) int x; {`.
  bool definesWithImplicitInt(unsigned Begin) const {
    if (T[Begin + 1].isNot(tok::l_paren))
      return false;
    const unsigned Close = T.find(Begin + 2, tok::r_paren), Body = T.find(Close + 1, tok::l_brace);
    auto IsListed = [&](unsigned At) { return T[At].isOneOf(tok::identifier, tok::comma); };
    if (Body == Close + 1)
      return Body < T.size();
    return Body < T.size() && Close > Begin + 2 && T[Close + 1].getIdentifierInfo() &&
           T[Body - 1].is(tok::semi) && llvm::all_of(llvm::seq(Begin + 2, Close), IsListed);
  }

  /// Whether an `=` comes before the end of the item, which a function's body would be too.
  bool hasInitialiser(unsigned Begin) const {
    unsigned At = Begin;
    while (T[At = T.find(At, {tok::equal, tok::semi, tok::l_brace})].is(tok::l_brace)) {
      if (T[At - 1].isOneOf(tok::r_paren, tok::r_square) &&
          afterAttributes(T.find(Begin, {tok::kw_struct, tok::kw_union, tok::kw_enum}) + 1) != At)
        return false;
      At = T.find(At + 1, tok::r_brace) + 1;
    }
    return T[At].is(tok::equal) && !T[Begin].isAnnotation() && T[Begin].isNot(tok::r_brace);
  }

  unsigned afterAttributes(unsigned At) const {
    if (T[At].is(tok::kw___attribute))
      return afterAttributes(T.find(At + 2, tok::r_paren) + 1);
    return T[At].is(tok::l_square) ? afterAttributes(T.find(At + 1, tok::r_square) + 1) : At;
  }

  /// C takes `int x;` for a mere declaration if anything else defines `x`. That holds within a
  /// cell. In a later cell it defines `x` again, as `int x = 0;` would.
  void reviewTentative(VarDecl *V, unsigned Begin) {
    for (VarDecl *Other : V->redecls()) {
      if (Other == V || !isDefinition(Other) || isHidden(Other))
        continue;
      const Item *Home = Definitions.itemOf(Other);
      if (Home && Home->LastSeen != Definitions.cell())
        C.addFixup({Fixup::Withdraw, Begin, Other});
      else
        V->demoteThisDefinitionToDeclaration();
    }
  }

  void reviewFunction(FunctionDecl *Function, unsigned Begin) {
    if (!Function->doesThisDeclarationHaveABody())
      return;
    Bodies.emplace_back(Function, Begin);
    nameStatics(Function);
    // C wants the code of an `inline` function from another file, and a cell has none.
    if (Function->isInlined() && isInCell(Function) && Function->isExternallyVisible() &&
        !Function->isInlineDefinitionExternallyVisible())
      Function->addAttr(GNUInlineAttr::CreateImplicit(S.Context));
  }

  /// The function that runs `Node` returns at once, and what `alloca` or `setjmp` gave goes with
  /// it. Only a statement can take those that follow it into its function.
  void refuseUseOfFrame(const Stmt *Node, bool IsStatement) {
    const CallExpr *Call = findCall(Node, [&](const FunctionDecl *Callee) {
      return Callee->getBuiltinID() == Builtin::BI__builtin_alloca ||
             Callee->getBuiltinID() == Builtin::BIalloca ||
             (!IsStatement && Callee->hasAttr<ReturnsTwiceAttr>());
    });
    if (Call)
      Log.reportError(S.getDiagnostics(), S.SourceMgr.getExpansionLoc(Call->getBeginLoc()),
                      {"needs_a_frame"});
  }

  /// CodeGen can tell the declaration behind a symbol only if the symbol is mangled or labelled.
  void nameStatics(FunctionDecl *Function) {
    for (VarDecl *Static : staticsIn(Function))
      Tags.renew(Static);
  }

  /// GCC has always let a function that was called before it was declared turn out to be `void`.
  void guessVoid(DeclarationName Name) {
    for (NamedDecl *D : S.Context.getExternCContextDecl()->lookup(Name))
      if (auto *Guess = dyn_cast<FunctionDecl>(D);
          Guess && Guess->isImplicit() && !Guess->getBuiltinID())
        Guess->setType(S.Context.getFunctionNoProtoType(S.Context.VoidTy));
  }

  /// A program may call a function above its definition, and means that one. So if the definition
  /// retires a function of an earlier cell, that must be gone before the call.
  void redirectEarlyCalls() {
    if (llvm::none_of(Bodies, [](auto &Each) { return Each.first->isMain(); }))
      return;
    auto IsRetiredHere = [&](const FunctionDecl *Callee) {
      return isHidden(Callee) && Definitions.isEarlier(Callee->getLocation()) &&
             isInUserCode(Callee) && llvm::is_contained(C.Retired, Definitions.entityOf(Callee));
    };
    for (auto [Function, Begin] : Bodies)
      if (const CallExpr *Call = findCall(Function->getBody(), IsRetiredHere)) {
        auto *Old = const_cast<FunctionDecl *>(Call->getDirectCallee());
        C.addFixup({Fixup::Withdraw, Begin, Old});
        C.addFixup({Fixup::Withdraw, Begin, Old->getCanonicalDecl()});
      }
  }

  /// A call of an undeclared function is guessed to return `int`. Clang checks that guess against
  /// a declaration that follows, so it stands only if the cell has one.
  void refuseUndeclaredCalls() {
    for (size_t Index = 0, Count = Log.Entries.size(); Index < Count; ++Index) {
      const LoggedDiagnostic &Logged = Log.Entries[Index];
      if (Logged.id() != diag::ext_implicit_function_decl_c99 || !Logged.Name)
        continue;
      const SourceLocation Loc = Logged.Main.getLocation();
      const DeclarationName Name = Logged.Name;
      if (S.LookupSingleName(S.TUScope, Name, Loc, Sema::LookupOrdinaryName))
        continue;
      S.Diag(Loc, diag::err_undeclared_var_use) << Name;
      if (Log.Entries.size() == Count) // The engine drops what follows a fatal error.
        return;
      Log.Entries[Index] = std::move(Log.Entries.back());
      Log.Entries.pop_back();
      addHint(S, Definitions, Log.Entries[Index]);
      DeclFilterCCC<FunctionDecl> Functions;
      if (std::optional<Hint> &Advice = Log.Entries[Index].Advice; !Advice)
        if (const TypoCorrection Near =
                S.CorrectTypo({Name, Loc}, Sema::LookupOrdinaryName, S.TUScope, nullptr, Functions,
                              CorrectTypoKind::NonError))
          Advice = {"misspelt", {{"name", Near.getAsString(S.getLangOpts())}}};
    }
  }

  /// C only warns of a pointer or an enum of the wrong type. Between a type and the one that it
  /// replaced, that is no choice of the user's, and would read the bytes of one as the other.
  void refuseMixedDefinitions() {
    for (size_t Index = 0, Count = Log.Entries.size(); Index < Count; ++Index) {
      if (Log.Entries[Index].isError() || !Log.Entries[Index].MixesDefinitions)
        continue;
      const StoredDiagnostic Warning = Log.Entries[Index].Main;
      const size_t Before = Log.Entries.size();
      Log.reportError(S.getDiagnostics(), Warning.getLocation(), {});
      if (Log.Entries.size() == Before)
        return;
      Log.Entries[Index].Main =
          StoredDiagnostic(DiagnosticsEngine::Error, Log.Entries[Before].id(), Warning.getMessage(),
                           Warning.getLocation(), Warning.getRanges(), {});
      Log.Entries.pop_back();
      addHint(S, Definitions, Log.Entries[Index]);
    }
  }

  void completeTentatives() {
    auto &All = S.TentativeDefinitions;
    for (VarDecl *Each : llvm::make_range(All.begin(nullptr, /*LocalOnly=*/true), All.end())) {
      VarDecl *V = Each->isInvalidDecl() ? nullptr : Each->getActingDefinition();
      if (auto *Open = V ? S.Context.getAsIncompleteArrayType(V->getType()) : nullptr) {
        S.Diag(V->getLocation(), diag::warn_tentative_incomplete_array);
        V->setType(S.Context.getConstantArrayType(Open->getElementType(), llvm::APInt(64, 1),
                                                  nullptr, ArraySizeModifier::Normal, 0));
      }
      if (V && !S.RequireCompleteType(V->getLocation(), V->getType(),
                                      diag::err_tentative_def_incomplete_type))
        defineAsZero(V);
    }
    All.erase(All.begin(nullptr, /*LocalOnly=*/true), All.end());
  }

  /// `int x; ... int x = 1;` is one variable, which is built where it is first named.
  void joinDefinitions() {
    for (size_t Position = 0; Position < C.Events.size(); ++Position) {
      Event &First = C.Events[Position];
      auto *V = First.What == Event::Construct ? cast<VarDecl>(First.Subject) : nullptr;
      VarDecl *Definition = V && isTentative(V) ? V->getDefinition() : nullptr;
      auto Second = llvm::find_if(C.Events, [&](Event &E) { return E.Subject == Definition; });
      if (Second == C.Events.end())
        continue;
      V->demoteThisDefinitionToDeclaration();
      First.Subject = Definition;
      *Second = {Event::Run, Initialisers.takeAsStatement(Definition)};
    }
  }

  Sema &S;
  RunTimeInitialisers Initialisers;
  /// The functions that the cell defines, each with its first token.
  SmallVector<std::pair<FunctionDecl *, unsigned>> Bodies;
};

} // namespace

std::unique_ptr<LanguageRules> LanguageRules::create(const Parts &Given) {
  if (Given.P.getLangOpts().CPlusPlus)
    return std::make_unique<LanguageRules>();
  return std::make_unique<CRules>(Given);
}

} // namespace livecxx
