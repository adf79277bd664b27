#include "Interpreter/Frontend.h"

#include "Basic/Internals.h"
#include "CodeGen/Emitter.h"
#include "Lex/ClingPragmas.h"
#include "Lex/GeneratedNames.h"
#include "Lex/HeaderTracker.h"
#include "Lex/InputDigests.h"
#include "Lex/LibraryIncludes.h"
#include "Lex/MacroTracker.h"
#include "Lex/ProcessorMacros.h"
#include "Lex/StandardModule.h"
#include "Parse/CellParser.h"

#include "clang/Basic/DiagnosticSema.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/PreprocessorOptions.h"

using namespace clang;

namespace livecxx {
namespace {

template <class Callbacks> Callbacks &attach(Preprocessor &PP, Callbacks *Observer) {
  PP.addPPCallbacks(std::unique_ptr<PPCallbacks>(Observer));
  return *Observer;
}

} // namespace

/// Begun and never executed: that loads the PCH, and leaves the parsing to us.
class Frontend::Action : public ASTFrontendAction {
public:
  explicit Action(StringRef InstancesPath) : InstancesPath(InstancesPath) {}

  Emitter *CodeGen = nullptr;
  /// Hears of each top-level declaration before CodeGen does, once it exists.
  Frontend *Session = nullptr;

private:
  struct Observer : ASTConsumer {
    explicit Observer(Action &Owner) : Owner(Owner) {}
    bool HandleTopLevelDecl(DeclGroupRef Group) override {
      if (Owner.Session)
        for (Decl *D : Group)
          Owner.Session->noteTopLevel(D);
      return true;
    }
    void HandleCXXImplicitFunctionInstantiation(FunctionDecl *D) override {
      if (Owner.Session)
        Owner.Session->Cache.noteRequest(D);
    }
    void HandleCXXStaticMemberVarInstantiation(VarDecl *D) override {
      if (Owner.Session)
        Owner.Session->Cache.noteInstance(D);
    }
    Action &Owner;
  };

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef) override {
    std::vector<std::unique_ptr<ASTConsumer>> Consumers;
    Consumers.push_back(std::make_unique<Observer>(*this));
    Consumers.emplace_back(CodeGen = new Emitter(Compiler, PrebuiltInstances(InstancesPath)));
    return std::make_unique<MultiplexConsumer>(std::move(Consumers));
  }

  StringRef InstancesPath;
};

Frontend *Frontend::create(CompilerInstance &Compiler, DiagnosticLog &Log,
                           StringRef InstancesPath) {
  Compiler.createFileManager();
  // The user's headers are copied and not mapped, since they change while the session lives.
  Compiler.setSourceManager(llvm::makeIntrusiveRefCnt<SourceManager>(
      Compiler.getDiagnostics(), Compiler.getFileManager(), /*UserFilesAreVolatile=*/true));
  auto *Begun = new Action(InstancesPath);
  // CodeGen's sanitizer checks expect the main file to be a file.
  FrontendInputFile Empty("<session>", Compiler.getFrontendOpts().Inputs.front().getKind());
  Compiler.getPreprocessorOpts().addRemappedFile(Empty.getFile(),
                                                 llvm::MemoryBuffer::getMemBuffer("").release());
  if (!Compiler.createTarget() || !Begun->BeginSourceFile(Compiler, Empty) ||
      !Compiler.getASTContext().getExternalSource())
    return nullptr;
  Compiler.createSema(TU_Complete, /*CompletionConsumer=*/nullptr);
  Begun->Session = new Frontend(Compiler, Log, *Begun->CodeGen);
  return Compiler.getDiagnostics().hasErrorOccurred() ? nullptr : Begun->Session;
}

Frontend::Frontend(CompilerInstance &Compiler, DiagnosticLog &Log, Emitter &CodeGen)
    : Compiler(Compiler), Log(Log), CodeGen(CodeGen), Storage(Code),
      Steps(CodeGen, Code, Storage, Tags), Templates(sema(), Definitions, Tags, CodeGen),
      Dependents(sema(), Definitions, Templates), Objects(sema(), Log, Definitions, Tags),
      Replacer(sema(), Definitions, Tags, Templates, Objects, CodeGen),
      Parser(sema().PP, sema(), /*SkipFunctionBodies=*/false), Names(sema(), Definitions, Replacer),
      Results(sema()), Headers(attach(sema().PP, new HeaderTracker(sema().PP))),
      Macros(attach(sema().PP, new MacroTracker(sema().PP, Definitions))),
      Generated(attach(sema().PP, new GeneratedNames(sema().PP))),
      Processor(attach(sema().PP, new ProcessorMacros(sema().PP))), Pragmas(*new ClingPragmas),
      Inputs(attach(sema().PP, new InputDigests(sema().PP))),
      Libraries(attach(sema().PP, new LibraryIncludes(Compiler, Processor, CodeGen))),
      Meaning(Definitions, Inputs), Cache(sema(), CodeGen, Code, Tags) {
  Preprocessor &PP = Compiler.getPreprocessor();
  PP.AddPragmaHandler(&Pragmas);
  Libraries.OnLoad = [this](const HeaderFacts &Facts) {
    Inputs.adopt(Facts.Digests);
    Printers.noteHeader(Facts.Identifiers.contains("formatter"));
  };
  PP.enableIncrementalProcessing();
  PP.EnterMainSourceFile();
  Compiler.getASTContext().getExternalSource()->StartTranslationUnit(&CodeGen);
  Parser.Initialize();
  CodeGen.attach(Compiler.getASTContext());
  // A PCH of C has no table of the top-level names, and Sema needs none. Our own look-ups do.
  if (TranslationUnitDecl *Unit = Compiler.getASTContext().getTranslationUnitDecl();
      !Compiler.getLangOpts().CPlusPlus) {
    Unit->setMustBuildLookupTable();
    Unit->buildLookup();
  }
  // `auto f = [&] {...};` at the top of a cell.
  Compiler.getDiagnostics().setSeverity(diag::err_capture_default_non_local,
                                        diag::Severity::Ignored, {});
}

void Frontend::noteTopLevel(Decl *D) {
  OnDeclaration(D);
  Printers.noteDeclaration(D);
  auto *Function = dyn_cast<FunctionDecl>(D);
  if (Function && Function->isTemplateInstantiation()) {
    Results.noteInstance(Function);
    Dependents.noteInstance(Function);
  }
  if (Function && Function->getBody() && !Compiler.getLangOpts().CPlusPlus)
    Results.replaceTypeIdCalls(Function);
}

void Frontend::parse(Cell &C) {
  SourceManager &SM = Compiler.getSourceManager();
  Headers.beginCell();
  if (StringRef(C.Code).contains("include"))
    Headers.refresh();

  const std::optional<unsigned> Import = takeStandardImports(C.Code, Compiler.getLangOpts());

  // A cell needs a FileEntry of its own: given bare buffers, Clang misses some redefinitions.
  FileEntryRef File = internals::createFile(Compiler.getFileManager(), C.Name, C.Code.size());
  SM.overrideFileContents(File, llvm::MemoryBuffer::getMemBufferCopy(C.Code, C.Name));
  Compiler.getPreprocessor().getHeaderSearchInfo().getFileInfo(File); // Every includer has one.
  if (C.OnFile)
    C.OnFile(File);
  SourceLocation Origin = SM.getLocForStartOfFile(SM.getMainFileID());
  FileID ID = SM.createFileID(File, Origin, SrcMgr::C_User);
  Definitions.beginCell(C.Name, C.Source.Id, SM.getLocForStartOfFile(ID));
  if (C.Source.IsFile)
    Macros.undefineOwn();
  for (Entity *E : C.Deleted)
    if (E->Macro)
      Macros.undefine(*E);
  Compiler.getPreprocessor().EnterSourceFile(ID, nullptr, Origin);
  if (Import)
    enterStandardModule(Compiler.getPreprocessor(), SM.getComposedLoc(ID, *Import));
  const ParseContext Context{Parser,    Log,     Definitions, Tags,      Headers,
                             Libraries, Macros,  Generated,   Names,     Results,
                             Replacer,  Objects, Templates,   Dependents};
  C.Instantiate = [&] { instantiate(C); };
  CellParser(Context, C, ID).parse();
}

void Frontend::instantiate(const Cell &C) {
  if (Meaning.add(C))
    Cache.changeContext();
  if (Cache.isSkipping() && Meaning.mayChangeInstances(C))
    Cache.stopSkipping();
  Cache.beginInstantiating(C.CachePrefix.empty() ? "" : C.CachePrefix + Meaning.digest().str());
  finishInstantiations(sema());
  Cache.endInstantiating();
}

void Frontend::instantiateSkipped() {
  if (!Cache.isSkipping() || sema().getDiagnostics().hasErrorOccurred())
    return;
  Cache.stopSkipping();
  finishInstantiations(sema());
}

std::optional<Schedule> Frontend::schedule(const Cell &C, const LinkPolicy &Policy,
                                           bool Everything) {
  std::optional<Schedule> Planned = Steps.schedule(C, Policy, Everything);
  if (!Planned)
    return {};
  if (!Everything)
    Cache.exchange(*Planned, Policy, C.Exports);
  llvm::erase_if(Planned->Replacements, [&](const Replacement &Each) {
    if (Each.UnlinkedHolders.empty())
      return false;
    takeBack(Each.Old.Variable);
    return std::exchange(Storage.find(Each.Old.Variable)->WasHeldBack, true);
  });
  return Planned;
}

bool Frontend::retract(const Cell &C, unsigned Position) {
  Meaning.retract(Position);
  bool RestoresNames = false;
  for (const Event &Missed : ArrayRef(C.Events).drop_front(Position)) {
    if (Missed.What != Event::Run)
      Steps.abandon(Missed);
    RestoresNames |= Missed.Replaces || !Missed.Displaced.empty();
  }
  // A variable that gets its name back may use any of them.
  if (RestoresNames)
    for (const VarDecl *V : C.Released)
      takeBack(V);
  Replacer.retract(C, Position, [&](const VarDecl *V) { return Steps.isBuilt(V); });
  return !RestoresNames;
}

void Frontend::takeBack(const VarDecl *Released) {
  Objects.keep(Released);
  if (Object *O = Storage.find(Released))
    O->IsReleased = false;
}

SmallVector<Entity *> Frontend::entitiesCalled(StringRef Name) {
  Name.consume_front("::");
  const IdentifierInfo *Last = sema().PP.getIdentifierInfo(Name.substr(Name.rfind(':') + 1));
  SmallVector<Entity *> Found;
  for (Entity *E : Definitions.named(Last))
    if (!E->Decl->isCXXClassMember() && !isa<NamespaceDecl>(E->Decl) &&
        StringRef(E->name()).split('<').first == Name)
      Found.push_back(E);
  if (Entity *Macro = Definitions.macroNamed(Last); Macro && Macro->Live && Last->getName() == Name)
    Found.push_back(Macro);
  return Found;
}

} // namespace livecxx
