#include "Frontend.h"

#include "CellParser.h"
#include "Dependants.h"
#include "Emitter.h"
#include "Headers.h"
#include "Internals.h"
#include "Macros.h"
#include "Names.h"
#include "Redefinitions.h"
#include "Scheduler.h"

#include "clang/Basic/DiagnosticSema.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/PreprocessorOptions.h"

using namespace clang;

namespace livecxx {
namespace {

/// Begun and never executed: that loads the PCH, and leaves the parsing to us.
struct SessionAction : ASTFrontendAction {
  StringRef InstancesPath;
  Emitter *CodeGen = nullptr;

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef) override {
    return std::unique_ptr<ASTConsumer>(CodeGen = new Emitter(Compiler, Instances(InstancesPath)));
  }
};

template <class Callbacks> Callbacks *attach(Preprocessor &PP, Callbacks *Observer) {
  PP.addPPCallbacks(std::unique_ptr<PPCallbacks>(Observer));
  return Observer;
}

} // namespace

Frontend *Frontend::create(CompilerInstance &Compiler, DiagnosticLog &Log,
                           StringRef InstancesPath) {
  Compiler.createFileManager();
  // The user's headers are copied and not mapped, since they change while the session lives.
  Compiler.setSourceManager(llvm::makeIntrusiveRefCnt<SourceManager>(
      Compiler.getDiagnostics(), Compiler.getFileManager(), /*UserFilesAreVolatile=*/true));
  auto *Action = new SessionAction;
  Action->InstancesPath = InstancesPath;
  // CodeGen's sanitizer checks expect the main file to be a file.
  FrontendInputFile Empty("<session>", Language::CXX);
  Compiler.getPreprocessorOpts().addRemappedFile(Empty.getFile(),
                                                 llvm::MemoryBuffer::getMemBuffer("").release());
  if (!Compiler.createTarget() || !Action->BeginSourceFile(Compiler, Empty) ||
      !Compiler.getASTContext().getExternalSource())
    return nullptr;
  auto *F = new Frontend(Compiler, Log, *Action->CodeGen);
  return Compiler.getDiagnostics().hasErrorOccurred() ? nullptr : F;
}

Frontend::Frontend(CompilerInstance &Compiler, DiagnosticLog &Log, Emitter &CodeGen)
    : Compiler(Compiler), Log(Log), CodeGen(CodeGen) {
  Preprocessor &PP = Compiler.getPreprocessor();
  Compiler.createSema(TU_Complete, /*CompletionConsumer=*/nullptr);
  Parser = std::make_unique<clang::Parser>(PP, sema(), /*SkipFunctionBodies=*/false);
  PP.enableIncrementalProcessing();
  PP.EnterMainSourceFile();
  Compiler.getASTContext().getExternalSource()->StartTranslationUnit(&CodeGen);
  Parser->Initialize();
  CodeGen.attach(Compiler.getASTContext());
  // `auto f = [&] {...};` at the top of a cell.
  Compiler.getDiagnostics().setSeverity(diag::err_capture_default_non_local,
                                        diag::Severity::Ignored, {});

  Replacer = std::make_unique<Redefinitions>(*this);
  Instantiated = std::make_unique<Dependants>(*this);
  LibraryNames = std::make_unique<Names>(*this);
  UserHeaders = attach(PP, new Headers(PP));
  UserMacros = attach(PP, new Macros(PP, Definitions));
  Code = std::make_unique<Store>();
  Steps = std::make_unique<Scheduler>(CodeGen, *Code);
}

void Frontend::parse(Cell &C) {
  SourceManager &SM = Compiler.getSourceManager();
  UserHeaders->beginCell();
  if (StringRef(C.Code).contains("include"))
    UserHeaders->refresh();

  // A cell needs a FileEntry of its own: given bare buffers, Clang misses some redefinitions.
  FileEntryRef File = internals::createFile(Compiler.getFileManager(), C.Name, C.Code.size());
  SM.overrideFileContents(File, llvm::MemoryBuffer::getMemBufferCopy(C.Code, C.Name));
  Compiler.getPreprocessor().getHeaderSearchInfo().getFileInfo(File); // Every includer has one.
  if (C.OnFile)
    C.OnFile(File);
  SourceLocation Origin = SM.getLocForStartOfFile(SM.getMainFileID());
  FileID ID = SM.createFileID(File, Origin, SrcMgr::C_User);
  Definitions.beginCell(C.Name, SM.getLocForStartOfFile(ID));
  Compiler.getPreprocessor().EnterSourceFile(ID, nullptr, Origin);
  CellParser(*this, C, ID).parse();
}

} // namespace livecxx
