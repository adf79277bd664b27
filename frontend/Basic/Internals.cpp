#include "Basic/Internals.h"

#include "clang/AST/DeclContextInternals.h"
#include "clang/Basic/DiagnosticParse.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Parse/RAIIObjectsForParser.h"
#include "clang/Serialization/ASTReader.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace livecxx::internals {
namespace {

template <class T> void removeFrom(llvm::FoldingSetVector<T> &Specialisations, T *D) {
  Specialisations.Set.RemoveNode(D);
  llvm::erase(Specialisations.Vector, D);
}

/// A FileEntryRef points into this table, and Clang holds many. So an entry is unlinked and kept.
template <class Table, class Predicate> void unlinkIf(Table &Seen, Predicate Unwanted) {
  for (auto &Entry : llvm::make_early_inc_range(Seen))
    if (Unwanted(Entry))
      Seen.remove(&Entry);
}

} // namespace

void trackExpectedTypes(Preprocessor &PP) {
  static_cast<Parser *>(PP.getCodeCompletionHandler())->PreferredType.Enabled = true;
}

bool isDeclarationStatement(Parser &P) {
  // The return type of an out-of-line member may be private, and is checked when it is parsed.
  SuppressAccessChecks Unchecked(P);
  // A function that only its arguments will find looks like a typo here.
  llvm::SaveAndRestore AsWritten(P.getActions().DisableTypoCorrection, true);
  return P.isDeclarationStatement(/*DisambiguatingWithExpression=*/true);
}

StmtResult parseStatement(Parser &P) {
  return P.ParseStatement(nullptr, Parser::ParsedStmtContext::Compound);
}

Parser::DeclGroupPtrTy parseVariables(Parser &P, llvm::function_ref<void(Decl *)> Initialise) {
  Sema &S = P.getActions();
  P.TryConsumeToken(tok::kw___extension__);
  ParsedAttributes Leading(P.getAttrFactory());
  P.MaybeParseCXX11Attributes(Leading);
  ParsingDeclSpec Specifiers(P);
  Parser::ParsedTemplateInfo NoTemplate;
  P.ParseDeclarationSpecifiers(Specifiers, NoTemplate, AS_none,
                               Parser::DeclSpecContext::DSC_top_level);
  SmallVector<Decl *> Group;
  bool IsWellFormed;
  do {
    ParsingDeclarator Declarator(P, Specifiers, Leading, DeclaratorContext::File);
    P.MaybeParseGNUAttributes(Declarator);
    P.ParseDeclarator(Declarator);
    if (!(IsWellFormed = Declarator.hasName() && !P.ParseAsmAttributesAfterDeclarator(Declarator)))
      break;
    Decl *D = S.ActOnDeclarator(P.getCurScope(), Declarator);
    if (P.TryConsumeToken(tok::equal))
      Initialise(D);
    else
      S.ActOnUninitializedDecl(D);
    S.FinalizeDeclaration(D);
    Declarator.complete(D);
    if (D)
      Group.push_back(D);
  } while (P.TryConsumeToken(tok::comma));
  if (!IsWellFormed || P.ExpectAndConsumeSemi(diag::err_invalid_token_after_toplevel_declarator))
    if (!P.isDeclarationSpecifier(ImplicitTypenameContext::No))
      P.SkipMalformedDecl();
  return S.FinalizeDeclaratorGroup(P.getCurScope(), Specifiers, Group);
}

ExprResult parseInitialiser(Parser &P) { return P.ParseInitializer(); }

void ignoring(DiagnosticsEngine &Engine, unsigned ID, SourceLocation Loc,
              llvm::function_ref<void()> Action) {
  DiagnosticsEngine::DiagState &State = *Engine.GetDiagStateForLoc(Loc);
  const DiagnosticMapping Before = State.getOrAddMapping(ID);
  State.setMapping(ID, DiagnosticMapping::Make(diag::Severity::Ignored, /*IsUser=*/true,
                                               /*IsPragma=*/false));
  Action();
  State.setMapping(ID, Before);
}

void pushToken(Parser &P, const Token &T) {
  P.PP.EnterToken(P.Tok, /*IsReinject=*/true);
  P.Tok = T;
}

Decl *lastDeclaration(const DeclContext *DC) { return DC->LastDecl; }

unsigned exchangeLookupKinds(Decl *D, unsigned Kinds) {
  unsigned Before = D->IdentifierNamespace;
  D->IdentifierNamespace = Kinds;
  return Before;
}

void forgetCDeclarations(ASTContext &Context, IdentifierInfo *Name) {
  DeclContext *CNames = Context.getExternCContextDecl();
  for (NamedDecl *D : llvm::to_vector(CNames->lookup(Name)))
    (*CNames->getLookupPtr())[Name].remove(D);
}

void addToQualifiedLookup(EnumDecl *Scope, NamedDecl *D) {
  StoredDeclsMap *Names = Scope->buildLookup();
  (*(Names ? Names : Scope->CreateStoredDeclsMap(D->getASTContext())))[D->getDeclName()]
      .prependDeclNoReplace(D);
}

void detachFromPattern(FunctionDecl *F) {
  F->TemplateOrSpecialization = nullptr;
  F->setInstantiationIsPending(false);
}

void removeSpecialisation(NamedDecl *D) {
  D = cast<NamedDecl>(D->getCanonicalDecl());
  if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(D))
    removeFrom(Partial->getSpecializedTemplate()->getPartialSpecializations(), Partial);
  else if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
    removeFrom(Class->getSpecializedTemplate()->getSpecializations(), Class);
  else if (auto *Partial = dyn_cast<VarTemplatePartialSpecializationDecl>(D))
    removeFrom(Partial->getSpecializedTemplate()->getPartialSpecializations(), Partial);
  else if (auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D))
    removeFrom(Variable->getSpecializedTemplate()->getSpecializations(), Variable);
  else if (auto *Info = cast<FunctionDecl>(D)->getTemplateSpecializationInfo())
    removeFrom(Info->getTemplate()->getSpecializations(), Info);
}

void forgetSatisfactions(Sema &S) {
  S.SatisfactionCache.clear();
  S.UnsubstitutedConstraintSatisfactionCache.clear();
}

void forgetFile(FileManager &Files, const FileEntry &File) {
  unlinkIf(Files.SeenFileEntries, [&](auto &Entry) {
    return Entry.second && &FileEntryRef(Entry).getFileEntry() == &File;
  });
  if (Files.UniqueRealFiles.lookup(File.getUniqueID()) == &File)
    Files.UniqueRealFiles.erase(File.getUniqueID());
}

FileEntryRef createFile(FileManager &Files, StringRef Name, size_t Size) {
  OptionalDirectoryEntryRef Folder =
      Files.getOptionalDirectoryRef(llvm::sys::path::parent_path(Name));
  if (!Folder)
    Folder = llvm::cantFail(Files.getDirectoryRef("."));
  auto *File = new (Files.FilesAlloc.Allocate()) FileEntry;
  File->Size = Size;
  File->Dir = &Folder->getDirEntry();
  File->UID = Files.NextFileUID++;
  return FileEntryRef(*FileEntryRef::MapEntry::create(Name, Files.SeenFileEntries.getAllocator(),
                                                      FileEntryRef::MapValue(*File, *Folder)));
}

void forgetSearches(Preprocessor &PP) {
  auto Missing = [](auto &Entry) { return !Entry.second; };
  unlinkIf(PP.getFileManager().SeenFileEntries, Missing);
  unlinkIf(PP.getFileManager().SeenDirEntries, Missing);
  PP.getHeaderSearchInfo().LookupFileCache.clear();
}

void forgetRelativePaths(FileManager &Files) {
  auto Relative = [](auto &Entry) { return !Entry.first().starts_with("/"); };
  unlinkIf(Files.SeenFileEntries, Relative);
  unlinkIf(Files.SeenDirEntries, Relative);
}

void followGenerations(ASTContext &Context, ExternalASTSource &Reader) {
  uint32_t &Outer = Context.getExternalSource()->CurrentGeneration;
  Outer = std::max(Outer, Reader.CurrentGeneration) + 1;
}

void putNewestFirst(ASTReader &Reader) {
  auto &Chain = Reader.getModuleManager().PCHChain;
  std::rotate(Chain.begin(), Chain.end() - 1, Chain.end());
}

bool hasPushedMacros(const Preprocessor &PP) { return !PP.PragmaPushMacroInfo.empty(); }

void readingDiagnosticState(DiagnosticsEngine &Engine, SourceLocation Loc,
                            llvm::function_ref<void()> Read) {
  DiagnosticsEngine::DiagStateMap &States = Engine.DiagStatesByLoc;
  SourceManager &SM = Engine.getSourceManager();
  auto &Root = States.getFile(SM, FileID())->StateTransitions;
  const auto Before = Root;
  Read();
  Root = Before;
  States.append(SM, Loc, States.CurDiagState);
}

} // namespace livecxx::internals
