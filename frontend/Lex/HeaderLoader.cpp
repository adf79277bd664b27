#include "Lex/HeaderLoader.h"

#include "Basic/Internals.h"

#include "clang/Serialization/ASTReader.h"

using namespace clang;

namespace livecxx {
namespace {

struct Collector : ASTConsumer {
  void HandleInterestingDecl(DeclGroupRef Group) override { llvm::append_range(Decls, Group); }
  std::vector<Decl *> Decls;
};

/// Hears of the new file before any of its contents are read.
struct ChainKeeper : ASTReaderListener {
  explicit ChainKeeper(ASTReader &Reader) : Reader(Reader) {}
  void visitModuleFile(StringRef, serialization::ModuleKind) override {
    internals::putNewestFirst(Reader);
  }
  ASTReader &Reader;
};

bool read(CompilerInstance &Compiler, ASTReader &Reader, StringRef File, SourceLocation Where) {
  // The reader merges declarations only under this option, which is off before C++20. It compares
  // the options first, and merges when the outermost `Deserializing` ends and ever after.
  LangOptions &Language = Compiler.getLangOpts();
  const ExternalASTSource::Deserializing Deferred(&Reader);
  Language.Modules = Language.CPlusPlusModules;
  internals::followGenerations(Compiler.getASTContext(), Reader);
  const unsigned FailQuietly = ASTReader::ARR_Missing | ASTReader::ARR_OutOfDate |
                               ASTReader::ARR_VersionMismatch |
                               ASTReader::ARR_ConfigurationMismatch;
  const ASTReader::ListenerScope InOrder(Reader, std::make_unique<ChainKeeper>(Reader));
  ASTReader::ASTReadResult Result;
  internals::readingDiagnosticState(Compiler.getDiagnostics(), Where, [&] {
    Result = Reader.ReadAST(File, serialization::MK_PCH, Where, FailQuietly);
  });
  Language.Modules = true;
  return Result == ASTReader::Success;
}

using MacroStates = std::vector<std::pair<IdentifierInfo *, MacroInfo *>>;

/// The reader updates an identifier only when it is next lexed, and then replaces the whole history
/// of its macro. This has that done now, and puts back what the header does not change.
void settleMacros(Preprocessor &PP, const MacroStates &Before, const HeaderFacts &Facts,
                  SourceLocation Where) {
  for (IdentifierInfo *Name : llvm::to_vector(llvm::make_second_range(PP.getIdentifierTable())))
    if (Name->isOutOfDate())
      PP.getExternalSource()->updateOutOfDateIdentifier(*Name);
  for (auto [Name, Macro] : Before) {
    if (PP.getMacroInfo(Name) == Macro || Facts.MacrosChanged.contains(Name->getName()))
      continue;
    if (Macro)
      PP.appendDefMacroDirective(Name, Macro, Where);
    else
      PP.appendMacroDirective(Name, new (PP.getPreprocessorAllocator()) UndefMacroDirective(Where));
  }
}

} // namespace

std::optional<std::vector<Decl *>> loadHeader(CompilerInstance &Compiler, ASTConsumer &CodeGen,
                                              StringRef File, const HeaderFacts &Facts,
                                              SourceLocation Where) {
  Preprocessor &PP = Compiler.getPreprocessor();
  ASTReader &Reader = *Compiler.getASTReader();
  MacroStates Macros;
  for (IdentifierInfo *Name : llvm::make_second_range(PP.getIdentifierTable()))
    if (Name->hadMacroDefinition())
      Macros.emplace_back(Name, PP.getMacroInfo(Name));
  const unsigned Counter = PP.getCounterValue();

  Collector Needed;
  Reader.StartTranslationUnit(&Needed);
  const DiagnosticErrorTrap Errors(Compiler.getDiagnostics());
  const bool IsRead = read(Compiler, Reader, File, Where);
  Reader.StartTranslationUnit(&CodeGen);
  if (!IsRead || Errors.hasErrorOccurred())
    return {};

  settleMacros(PP, Macros, Facts, Where);
  PP.setCounterValue(Counter + Facts.CounterAfter - Facts.CounterBefore);
  // What the header uses and does not define, a later one may.
  SmallVector<Sema::PendingImplicitInstantiation> Undefined;
  Reader.ReadPendingInstantiations(Undefined);
  llvm::append_range(Compiler.getSema().PendingInstantiations, Undefined);

  // The file has them in the order of first mention, but variables are initialised in this one.
  const BeforeThanCompare<SourceLocation> IsBefore(PP.getSourceManager());
  const auto Placed = std::stable_partition(Needed.Decls.begin(), Needed.Decls.end(),
                                            [](Decl *D) { return D->getLocation().isInvalid(); });
  std::stable_sort(Placed, Needed.Decls.end(),
                   [&](Decl *A, Decl *B) { return IsBefore(A->getLocation(), B->getLocation()); });
  return std::move(Needed.Decls);
}

bool isInLoadedHeader(const SourceManager &SM, SourceLocation Loc) {
  if (Loc.isInvalid() || !SM.isLoadedSourceLocation(Loc))
    return false;
  while (Loc.isValid() && SM.isLoadedSourceLocation(Loc))
    Loc = SM.getIncludeLoc(SM.getFileID(SM.getExpansionLoc(Loc)));
  return Loc.isValid() && !SM.isWrittenInMainFile(Loc);
}

SmallVector<Decl *> membersOfKind(const DeclContext *DC,
                                  llvm::function_ref<bool(Decl::Kind)> IsWanted) {
  SmallVector<Decl *> Members;
  if (DC->hasExternalLexicalStorage())
    DC->getParentASTContext().getExternalSource()->FindExternalLexicalDecls(DC, IsWanted, Members);
  llvm::copy_if(DC->noload_decls(), std::back_inserter(Members),
                [&](const Decl *D) { return IsWanted(D->getKind()); });
  return Members;
}

} // namespace livecxx
