#include "Source/SourceCompiler.h"

#include "Basic/Cell.h"
#include "Basic/DeclTraits.h"
#include "CodeGen/Bitcode.h"
#include "Source/AssemblerInputs.h"
#include "Source/FileRecorder.h"
#include "Source/SourceModule.h"

#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"

using namespace clang;

namespace livecxx {
namespace {

/// Gives each variable an initialiser of its own, which an edit that spares the variable can skip.
class InitialiserSplitter : public ASTConsumer {
public:
  explicit InitialiserSplitter(std::vector<const VarDecl *> &Ordered) : Ordered(Ordered) {}

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *Written : Group)
      forEachDeclared(Written, [&](NamedDecl *D) {
        auto *V = dyn_cast<VarDecl>(D);
        if (!V || !V->isThisDeclarationADefinition() || V->isTemplated() || V->getTLSKind() ||
            V->hasAttr<InitPriorityAttr>() ||
            isTemplateInstantiation(V->getTemplateSpecializationKind()))
          return;
        V->addAttr(
            InitPriorityAttr::CreateImplicit(V->getASTContext(), FirstPriority + Ordered.size()));
        Ordered.push_back(V);
      });
    return true;
  }

private:
  std::vector<const VarDecl *> &Ordered;
};

/// Code that holds the time of its compilation cannot be cached.
class ClockWatcher : public PPCallbacks {
public:
  explicit ClockWatcher(bool &ReadsClock) : ReadsClock(ReadsClock) {}

  void MacroExpands(const Token &Name, const MacroDefinition &Macro, SourceRange,
                    const MacroArgs *) override {
    if (Macro.getMacroInfo()->isBuiltinMacro())
      ReadsClock |= llvm::is_contained({"__DATE__", "__TIME__", "__TIMESTAMP__"},
                                       Name.getIdentifierInfo()->getName());
  }

private:
  bool &ReadsClock;
};

/// CodeGen knows a C function's static variables by no symbol, and calls each `function.variable`.
void addStaticsOf(const FunctionDecl *F, SourceFacts &Facts) {
  for (const Decl *D : F->decls())
    if (auto *V = dyn_cast<VarDecl>(D); V && V->isStaticLocal())
      Facts.Declarations.try_emplace((F->getName() + "." + V->getName()).str(), V);
}

class Action : public ASTFrontendAction {
public:
  CodeGenerator *Generator = nullptr;
  std::vector<const VarDecl *> Ordered;
  bool ReadsClock = false;

  SourceFacts factsOf(const llvm::Module &M) const {
    SourceFacts Facts;
    for (const VarDecl *V : Ordered)
      Facts.Ordered.push_back(Generator->GetMangledName(V).str());
    for (const llvm::GlobalValue &G : M.global_values()) {
      auto *D = dyn_cast_or_null<ValueDecl>(Generator->GetDeclForMangledName(G.getName()));
      if (!D)
        continue;
      Facts.Declarations[G.getName()] = D;
      if (auto *F = dyn_cast<FunctionDecl>(D); F && !D->getLangOpts().CPlusPlus)
        addStaticsOf(F, Facts);
    }
    return Facts;
  }

private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler,
                                                 StringRef File) override {
    Compiler.getPreprocessor().addPPCallbacks(std::make_unique<ClockWatcher>(ReadsClock));
    std::vector<std::unique_ptr<ASTConsumer>> Consumers;
    if (Compiler.getLangOpts().CPlusPlus)
      Consumers.push_back(std::make_unique<InitialiserSplitter>(Ordered));
    Consumers.emplace_back(CreateLLVMCodeGen(Compiler, File, IRContext));
    Generator = static_cast<CodeGenerator *>(Consumers.back().get());
    return std::make_unique<MultiplexConsumer>(std::move(Consumers));
  }

  llvm::LLVMContext IRContext;
};

} // namespace

CompiledSource compileSource(CompilerInstance &Compiler) {
  auto Files = llvm::makeIntrusiveRefCnt<FileRecorder>(Compiler.getVirtualFileSystemPtr());
  Compiler.setVirtualFileSystem(Files);
  Compiler.createFileManager();
  Compiler.createSourceManager();
  // It is never ended, since that would free the AST and the module's context.
  auto *Compiling = new Action;
  CompiledSource Result;
  llvm::Module *M = nullptr;
  if (Compiler.createTarget() &&
      Compiling->BeginSourceFile(Compiler, Compiler.getFrontendOpts().Inputs.front())) {
    llvm::consumeError(Compiling->Execute());
    if (!Compiler.getDiagnostics().hasErrorOccurred())
      M = Compiling->Generator->GetModule();
  }
  if (M) {
    pinAssemblerInputs(*M, *Files);
    Result.Description = prepareSourceModule(*M, Compiling->factsOf(*M));
    Result.Bitcode = bitcodeOf(*M);
  }
  Result.Description["inputs"] = Files->take();
  Result.Description["reads_clock"] = Compiling->ReadsClock;
  return Result;
}

} // namespace livecxx
