// Clang's CodeGen, attached for the session's life, with its output cut into one module a cell.

#pragma once

#include "Basic/Cell.h"
#include "CodeGen/LoopMarks.h"
#include "CodeGen/PrebuiltInstances.h"
#include "CodeGen/StatementMarks.h"

namespace livecxx {

/// Holds every callback back until the cell has parsed, and then passes them on in order. So a cell
/// that fails generates nothing, and a declaration can be renamed until its cell ends.
class Emitter final : public clang::ASTConsumer, public DefinitionListener {
public:
  Emitter(clang::CompilerInstance &Compiler, PrebuiltInstances Prebuilt);

  /// Generates what was parsed since the last module, and the definitions in `Forced` that CodeGen
  /// would otherwise leave until something uses them.
  std::unique_ptr<llvm::Module> emit(llvm::ArrayRef<clang::GlobalDecl> Forced);
  /// CodeGen keeps the name of each declaration until its module ends. This forgets them.
  void forgetNames();

  std::string symbolOf(clang::GlobalDecl D) { return Generator->GetMangledName(D).str(); }
  /// The declaration that CodeGen gave that name, or null.
  const clang::Decl *declarationOf(llvm::StringRef Symbol) {
    return Generator->GetDeclForMangledName(Symbol);
  }

  /// The symbols of the `type_info` names of types that cells define, which no library shares.
  const llvm::StringSet<> &ownTypeNames() const { return OwnTypeNames; }
  StatementMarker &statements() { return Statements; }
  /// What one module defines, later ones only declare. This lets `D` have another definition.
  void definitionWithdrawn(clang::Decl *D) override;
  /// Has the next module generate `D` if it is defined by then, though no code there uses it.
  void await(clang::DeclaratorDecl *D) { Awaited.insert(D); }
  /// Starts to tell the AST which definitions are stored. Call it once the PCH is attached.
  void attach(clang::ASTContext &Context);

  void Initialize(clang::ASTContext &Context) override;
  bool HandleTopLevelDecl(clang::DeclGroupRef D) override;
  void HandleInlineFunctionDefinition(clang::FunctionDecl *D) override;
  void HandleInterestingDecl(clang::DeclGroupRef D) override;
  void HandleTagDeclDefinition(clang::TagDecl *D) override;
  void HandleTagDeclRequiredDefinition(const clang::TagDecl *D) override;
  void HandleCXXImplicitFunctionInstantiation(clang::FunctionDecl *D) override;
  void HandleTopLevelDeclInObjCContainer(clang::DeclGroupRef D) override;
  void HandleImplicitImportDecl(clang::ImportDecl *D) override;
  void CompleteTentativeDefinition(clang::VarDecl *D) override;
  void CompleteExternalDeclaration(clang::DeclaratorDecl *D) override;
  void AssignInheritanceModel(clang::CXXRecordDecl *D) override;
  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl *D) override;
  void HandleOpenACCRoutineReference(const clang::FunctionDecl *F,
                                     const clang::OpenACCRoutineDecl *D) override;
  void HandleVTable(clang::CXXRecordDecl *D) override;

private:
  void hold(llvm::unique_function<void()> Callback);
  void mark(clang::Decl *D) { Loops.mark(D), Statements.mark(D); }
  void emitTopLevel(clang::DeclGroupRef Group);
  void keepName(llvm::GlobalObject &G, const clang::DeclaratorDecl *D);
  template <class Callback, class... Arguments> void pass(Callback Member, Arguments... Values);
  void takeArrivals(llvm::SmallVectorImpl<clang::GlobalDecl> &Forced);
  void review(llvm::GlobalObject &G);
  bool isElsewhere(const clang::Decl *D);
  std::unique_ptr<llvm::Module> cut();

  clang::CompilerInstance &Compiler;
  PrebuiltInstances Prebuilt;
  /// The prebuilt instances that code calls. If a declaration such as `operator new` disables the
  /// prebuilt library, they must be emitted here.
  llvm::SetVector<clang::FunctionDecl *> CalledPrebuilt;
  llvm::LLVMContext IRContext;
  std::unique_ptr<clang::CodeGenerator> Generator;
  std::unique_ptr<clang::MangleContext> Mangler;
  llvm::StringSet<> OwnTypeNames;
  LoopMarker Loops;
  StatementMarker Statements;
  std::vector<llvm::unique_function<void()>> Held;
  bool Emitting = false;
  /// The canonical declarations that some module has defined.
  llvm::DenseSet<const clang::Decl *> Stored;
  /// The symbol that each template instance had when it was defined.
  llvm::DenseMap<clang::GlobalDecl, std::string> InstanceNames;
  /// The user's declarations that some module uses, and that have no definition yet.
  llvm::SetVector<clang::DeclaratorDecl *> Awaited;
};

/// The declaration `D` once for each symbol that it has: several for a constructor or destructor.
llvm::SmallVector<clang::GlobalDecl, 3> variantsOf(const clang::DeclaratorDecl *D);

} // namespace livecxx
