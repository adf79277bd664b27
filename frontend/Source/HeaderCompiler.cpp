#include "Source/HeaderCompiler.h"

#include "Basic/DeclTraits.h"
#include "Basic/JSON.h"
#include "Lex/ClingPragmas.h"
#include "Lex/HeaderFacts.h"
#include "Lex/HeaderTracker.h"
#include "Lex/InputDigests.h"
#include "Parse/ResultCapture.h"
#include "Redefine/Specialisations.h"
#include "Source/FileRecorder.h"

#include "clang/Frontend/FrontendActions.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/PreprocessorOptions.h"

using namespace clang;

namespace livecxx {
namespace {

/// Finds what the header's text depends on in the preprocessor.
class MacroSurvey : public PPCallbacks {
public:
  explicit MacroSurvey(Preprocessor &PP) : PP(PP) {}

  void InclusionDirective(SourceLocation, const Token &, StringRef Name, bool, CharSourceRange,
                          OptionalFileEntryRef File, StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind Kind) override {
    noteSearch(Name);
    if (!Path.empty() || !File || !SrcMgr::isSystem(Kind))
      return;
    Path = File->getName();
    CounterBefore = PP.getCounterValue();
    for (IdentifierInfo *Each : llvm::make_second_range(PP.getIdentifierTable()))
      if (Each->hadMacroDefinition())
        Before[Each] = PP.getMacroInfo(Each);
    // Where a relative folder leads depends on %cd.
    Varies |= llvm::any_of(PP.getHeaderSearchInfo().search_dir_range(), [](const auto &Folder) {
      return llvm::sys::path::is_relative(Folder.getName());
    });
  }

  void HasInclude(SourceLocation, StringRef Name, bool, OptionalFileEntryRef File,
                  SrcMgr::CharacteristicKind) override {
    noteSearch(Name);
    if (File) // Opening it makes it one of the inputs.
      (void)PP.getFileManager().getVirtualFileSystem().openFileForRead(File->getName());
  }

  void MacroExpands(const Token &Name, const MacroDefinition &Macro, SourceRange,
                    const MacroArgs *) override {
    Varies |= Macro.getMacroInfo()->isBuiltinMacro() &&
              llvm::is_contained(
                  {"__DATE__", "__TIME__", "__TIMESTAMP__", "__BASE_FILE__", "__INCLUDE_LEVEL__"},
                  Name.getIdentifierInfo()->getName());
  }

  void addTo(HeaderFacts &Facts) const {
    for (IdentifierInfo *Name : llvm::to_vector(llvm::make_second_range(PP.getIdentifierTable()))) {
      if (Name->isOutOfDate()) // Lexing it would have brought it up to date with the prelude.
        continue;
      Facts.Identifiers.insert(Name->getName());
      const MacroInfo *Old = definitionBefore(Name);
      if (Old)
        Facts.MacrosBefore[Name->getName()] = spellMacro(PP, *Name, Old);
      if (PP.getMacroInfo(Name) != Old)
        Facts.MacrosChanged.insert(Name->getName());
    }
    Facts.CounterBefore = CounterBefore;
    Facts.CounterAfter = PP.getCounterValue();
  }

  std::string Path;
  std::set<std::string> Roots;
  bool Varies = false;

private:
  void noteSearch(StringRef Name) {
    if (StringRef Root = Name.split('/').first; !Root.empty() && Root != "." && Root != "..")
      Roots.insert(jsonText(Root));
  }

  const MacroInfo *definitionBefore(const IdentifierInfo *Name) const {
    if (auto Known = Before.find(Name); Known != Before.end())
      return Known->second;
    const MacroDirective *Last = PP.getLocalMacroDirectiveHistory(Name);
    while (Last && Last->getLocation().isValid() &&
           !PP.getSourceManager().isLoadedSourceLocation(Last->getLocation()))
      Last = Last->getPrevious();
    return Last && Last->isDefined() ? Last->getMacroInfo() : nullptr;
  }

  Preprocessor &PP;
  /// The macros that were loaded or defined when the header began.
  llvm::DenseMap<const IdentifierInfo *, const MacroInfo *> Before;
  unsigned CounterBefore = 0;
};

/// Finishes the header's work, and takes its facts before the writer adds look-ups of its own.
class Finisher : public ASTConsumer {
public:
  Finisher(CompilerInstance &Compiler, const MacroSurvey &Macros, std::optional<HeaderFacts> &Facts)
      : Compiler(Compiler), Macros(Macros), Facts(Facts) {}

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *D : Group)
      if (auto *F = dyn_cast<FunctionDecl>(D))
        NeedsSession |= (F->isMain() && F->hasBody()) || ResultCapture::isTypeId(F);
    return true;
  }

  void HandleVTable(CXXRecordDecl *Class) override { VTables.push_back(Class); }

  void HandleTranslationUnit(ASTContext &Context) override {
    Sema &S = Compiler.getSema();
    finishInstantiations(S);
    // The session's CodeGen must hear of these too.
    for (CXXRecordDecl *Class : VTables)
      S.VTableUses.emplace_back(Class->getCanonicalDecl(), Class->getLocation());
    // The session has the context's using-directives already, each in its right place.
    TranslationUnitDecl *Unit = Context.getTranslationUnitDecl();
    for (UsingDirectiveDecl *Directive : llvm::to_vector(Unit->using_directives()))
      if (isInUserCode(Directive))
        Unit->removeDecl(Directive);
    if (hasPragmaInForce(S) || Macros.Varies || NeedsSession)
      return;
    Facts.emplace();
    Facts->LookedUp.insert_range(namesLookedUp(S));
    Facts->Declared = parsedNames(Context);
    Macros.addTo(*Facts);
  }

private:
  CompilerInstance &Compiler;
  const MacroSurvey &Macros;
  std::optional<HeaderFacts> &Facts;
  std::vector<CXXRecordDecl *> VTables;
  /// Whether it defines a function that a session must see as it is parsed.
  bool NeedsSession = false;
};

class Action : public GeneratePCHAction {
public:
  explicit Action(const HeaderJob &Job) : Job(Job) {}

  std::optional<HeaderFacts> Facts;
  std::string Path;
  std::set<std::string> Roots;

private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler,
                                                 StringRef File) override {
    Preprocessor &PP = Compiler.getPreprocessor();
    HeaderTracker Search(PP);
    for (const auto &[Folder, IsLibrary] : Job.SearchPath)
      Search.addSearchPath(Folder, IsLibrary);
    auto Processor = std::make_unique<ProcessorMacros>(PP);
    Processor->Policy = Job.Policy;
    PP.addPPCallbacks(std::move(Processor));
    PP.addPPCallbacks(std::unique_ptr<PPCallbacks>(Macros = new MacroSurvey(PP)));
    PP.addPPCallbacks(std::unique_ptr<PPCallbacks>(Inputs = new InputDigests(PP)));
    PP.AddPragmaHandler(Pragmas = new ClingPragmas);

    std::vector<std::unique_ptr<ASTConsumer>> Consumers;
    Consumers.push_back(std::make_unique<Finisher>(Compiler, *Macros, Facts));
    Consumers.push_back(GeneratePCHAction::CreateASTConsumer(Compiler, File));
    return Consumers.back() ? std::make_unique<MultiplexConsumer>(std::move(Consumers)) : nullptr;
  }

  void EndSourceFileAction() override {
    Path = Macros->Path;
    Roots = Macros->Roots;
    if (!Pragmas->take().empty())
      Facts.reset();
    if (Facts)
      Facts->Digests = Inputs->Digests;
  }

  const HeaderJob &Job;
  /// The preprocessor owns these.
  MacroSurvey *Macros = nullptr;
  InputDigests *Inputs = nullptr;
  ClingPragmas *Pragmas = nullptr;
};

} // namespace

llvm::json::Object compileHeader(CompilerInstance &Compiler, const HeaderJob &Job) {
  auto Files = llvm::makeIntrusiveRefCnt<FileRecorder>(Compiler.getVirtualFileSystemPtr());
  Compiler.setVirtualFileSystem(Files);
  Compiler.createFileManager();
  // As in a session, the main file includes the user's text, which includes the header.
  const std::string Main = "/" + Job.Name + ".main", Cell = "/" + Job.Name + ".cell";
  auto Supply = [&](StringRef Name, const Twine &Text) {
    Compiler.getPreprocessorOpts().addRemappedFile(
        Name, llvm::MemoryBuffer::getMemBufferCopy(Text.str(), Name).release());
  };
  Supply(Main, "#include \"" + Cell + "\"\n");
  Supply(Cell, Job.Text);
  FrontendInputFile &Input = Compiler.getFrontendOpts().Inputs.front();
  Input = FrontendInputFile(Main, Input.getKind());

  Action Compiling(Job);
  const bool IsClean =
      Compiler.ExecuteAction(Compiling) && !Compiler.getDiagnosticClient().getNumWarnings();
  llvm::json::Object Answer{{"path", jsonText(Compiling.Path)},
                            {"roots", llvm::json::Array(Compiling.Roots)},
                            {"inputs", Files->take()}};
  Answer["is_usable"] =
      IsClean && Compiling.Facts && Compiling.Facts->write(Compiler.getFrontendOpts().OutputFile);
  return Answer;
}

} // namespace livecxx
