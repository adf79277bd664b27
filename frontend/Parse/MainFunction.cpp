#include "Parse/MainFunction.h"

#include "Basic/Catalog.h"
#include "Basic/Diagnostics.h"
#include "Lex/CellTokens.h"

using namespace clang;

namespace livecxx {
namespace {

/// The names that a cell declares, in any scope, and the declarations that it refers to.
struct CellNames : DynamicRecursiveASTVisitor {
  bool VisitNamedDecl(NamedDecl *D) override {
    Declared.insert(D->getIdentifier());
    return true;
  }
  bool VisitUsingDirectiveDecl(UsingDirectiveDecl *Using) override {
    Nominated.push_back(Using->getNominatedNamespace());
    return true;
  }
  bool VisitDeclRefExpr(DeclRefExpr *Use) override {
    const FunctionDecl *Function = Use->getDecl()->getAsFunction();
    if (Function && Function->getPrimaryTemplate())
      Used.insert(Function->getPrimaryTemplate()->getCanonicalDecl());
    Used.insert(Use->getDecl()->getCanonicalDecl());
    return true;
  }

  llvm::SmallPtrSet<const IdentifierInfo *, 32> Declared;
  llvm::SmallPtrSet<const Decl *, 32> Used;
  SmallVector<const DeclContext *> Nominated;
};

/// Whether the bare name would mean something of a library's, were it not for the user's.
bool libraryHas(const IdentifierInfo *Name, ArrayRef<const DeclContext *> Scopes) {
  return llvm::any_of(Scopes, [&](const DeclContext *Scope) {
    return llvm::any_of(Scope->lookup(Name), [](const NamedDecl *D) {
      return !D->isImplicit() && !isInUserCode(D->getCanonicalDecl());
    });
  });
}

} // namespace

MainFunction::MainFunction(Sema &S, DiagnosticLog &Log, Catalog &Definitions, const CellTokens &T,
                           Cell &C)
    : S(S), Log(Log), Definitions(Definitions), T(T), C(C) {
  if (C.IsHelper || C.IsEdit || !StringRef(C.Code).contains("include") || findCall(0))
    return;
  for (NamedDecl *D : S.Context.getTranslationUnitDecl()->lookup(&S.Context.Idents.get("main")))
    if (FunctionDecl *Main = D->getAsFunction(); Main && !isHidden(Main))
      if (Main = Main->getDefinition(); Main && includesAgain(*Main))
        Due = Main;
}

/// A header's guard keeps its `main` from being read twice, but the cell that included it must run
/// it each time. That cell is known by its `#include`, and the `#define`s above that.
bool MainFunction::includesAgain(const FunctionDecl &Main) const {
  const SourceManager &SM = S.getSourceManager();
  SourceLocation Inclusion;
  for (SourceLocation At = SM.getExpansionLoc(Main.getLocation());
       (At = SM.getIncludeLoc(SM.getFileID(At))).isValid() && !SM.isWrittenInMainFile(At);)
    Inclusion = At;
  if (Inclusion.isInvalid())
    return false;
  const auto [File, Offset] = SM.getDecomposedExpansionLoc(Inclusion);
  const StringRef Text = SM.getBufferData(File);
  SmallVector<StringRef> Lines;
  Text.take_front(Text.find('\n', Offset)).split(Lines, '\n');
  auto IsRepeated = [&](StringRef Line) { return StringRef(C.Code).contains(Line.trim()); };
  return IsRepeated(Lines.back()) && llvm::all_of(Lines, [&](StringRef Line) {
           return !Line.ltrim().starts_with("#define") || IsRepeated(Line);
         });
}

std::optional<unsigned> MainFunction::findCall(unsigned Begin) const {
  for (unsigned At = Begin; At < T.size(); ++At)
    if (T[At].is(tok::identifier) && T[At].getIdentifierInfo()->isStr("main") &&
        T[At + 1].is(tok::l_paren) &&
        !T[At - 1].isOneOf(tok::period, tok::arrow, tok::kw_int, tok::kw_void))
      return At;
  return {};
}

void MainFunction::noteDeclaration(Decl *D, unsigned End) {
  auto *Function = dyn_cast<FunctionDecl>(D);
  if (!Function || !Function->isMain() || !Function->isThisDeclarationADefinition())
    return;
  IsDefinedHere = true;
  Due = C.IsProgram || !findCall(End) ? Function : nullptr;
}

FunctionDecl *MainFunction::takeDue() {
  FunctionDecl *Main = std::exchange(Due, nullptr);
  if (!Main || Main->isInvalidDecl() || C.IsTest)
    return nullptr;
  C.RunsMain = true;
  return Main;
}

void MainFunction::finishCell() {
  if (C.IsHelper || C.IsEdit)
    return;
  if (C.IsProgram) {
    if (!IsDefinedHere && !S.getDiagnostics().hasErrorOccurred())
      Log.reportError(S.getDiagnostics(), {}, {"program_without_main"});
    return;
  }
  if (IsDefinedHere)
    return warnOfEarlierNames();
  if (std::optional<unsigned> Call = C.AfterMainOf && !C.IsTest ? findCall(0) : std::nullopt)
    Log.reportWarning(S.getDiagnostics(), T[*Call].getLocation(),
                      {"main_ran_before", {{"cell", *C.AfterMainOf}}});
}

void MainFunction::warnOfEarlierNames() {
  CellNames Names;
  for (const Item &I : llvm::reverse(Definitions.items())) {
    if (I.Cell != Definitions.cell())
      break;
    for (Decl *D : I.Decls)
      Names.TraverseDecl(D);
  }
  const TranslationUnitDecl *Unit = S.Context.getTranslationUnitDecl();
  SmallVector<const DeclContext *> Scopes = Names.Nominated;
  Scopes.push_back(Unit);
  for (const UsingDirectiveDecl *Using : Unit->using_directives())
    Scopes.push_back(Using->getNominatedNamespace());

  llvm::SmallPtrSet<const Entity *, 4> Named;
  auto Warn = [&](const Entity &E, const IdentifierInfo *Name, unsigned At) {
    const Item *Home = E.Decl ? Definitions.itemOf(E.Decl) : nullptr;
    if ((Home ? Home->LastSeen : E.Cell) != Definitions.cell() && libraryHas(Name, Scopes) &&
        Named.insert(&E).second)
      Log.reportWarning(
          S.getDiagnostics(), S.getSourceManager().getExpansionLoc(T[At].getLocation()),
          {"earlier_name",
           {{"name", Name->getName().str()}, {"cell", Definitions.cellName(E.Cell).str()}}});
  };
  for (unsigned At = 0; At < T.size(); ++At) {
    if (!T.isInCell(At))
      continue;
    for (const Entity *Macro : T.macrosIn(At, At + 1))
      Warn(*Macro, Macro->MacroName, At);
    IdentifierInfo *Name = T[At].is(tok::identifier) ? T[At].getIdentifierInfo() : nullptr;
    if (!Name || Names.Declared.contains(Name) ||
        T[At - 1].isOneOf(tok::coloncolon, tok::period, tok::arrow))
      continue;
    // A function only overloads the library's, so it counts only where it has won a call.
    for (const Entity *E : Definitions.named(Name))
      if (E->Decl->getDeclContext()->getRedeclContext()->isTranslationUnit() &&
          !isa<BaseUsingDecl, NamespaceDecl>(E->Decl) && isDefinition(E->Decl) &&
          (!E->Decl->getAsFunction() || Names.Used.contains(E->Decl->getCanonicalDecl())))
        Warn(*E, Name, At);
  }
}

} // namespace livecxx
