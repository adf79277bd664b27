// All that the frontend needs of Clang's private members. Only Internals.cpp is compiled without
// access control, so this is the list to check against a new release of Clang.

#pragma once

#include "Basic/Clang.h"

namespace livecxx::internals {

/// Whether the parser stands at a declaration, as it would decide inside a function.
bool isDeclarationStatement(clang::Parser &P);
clang::StmtResult parseStatement(clang::Parser &P);
/// Parses a top-level declaration of C that defines no function. After each `=`, it is for
/// `Initialise` to parse the initialiser and to give it to the declaration, which may be null.
clang::Parser::DeclGroupPtrTy parseVariables(clang::Parser &P,
                                             llvm::function_ref<void(clang::Decl *)> Initialise);
clang::ExprResult parseInitialiser(clang::Parser &P);
/// Calls `Action` with the error `ID` turned off around `Loc`, whatever pragmas have been read.
void ignoring(clang::DiagnosticsEngine &Engine, unsigned ID, clang::SourceLocation Loc,
              llvm::function_ref<void()> Action);
/// Makes `T` the parser's current token, ahead of the one that was.
void pushToken(clang::Parser &P, const clang::Token &T);
/// Makes the parser note the type that each place expects, which completion needs for designators.
/// A parser does so only if its preprocessor had a completion point when it was made.
void trackExpectedTypes(clang::Preprocessor &PP);

/// The declaration last written in `DC`, without loading those of the PCH.
clang::Decl *lastDeclaration(const clang::DeclContext *DC);
/// Sets the identifier namespaces of `D`, and gives those that it had. With 0, no lookup finds it.
unsigned exchangeLookupKinds(clang::Decl *D, unsigned Kinds);
/// Takes `Name` out of the table of `extern "C"` declarations. Clang checks each new global against
/// that table, whether or not lookup would find what is in it.
void forgetCDeclarations(clang::ASTContext &Context, clang::IdentifierInfo *Name);

/// Makes `Scope::Name` find `D`, though lookup in the scope around that enum does not.
void addToQualifiedLookup(clang::EnumDecl *Scope, clang::NamedDecl *D);
/// Makes `F`, a friend that was instantiated with its class, a plain function with no pattern.
void detachFromPattern(clang::FunctionDecl *F);

/// Makes a template forget one of its specialisations, explicit, partial or instantiated.
void removeSpecialisation(clang::NamedDecl *D);
/// Forgets which constraints were satisfied: a later definition may change the answer.
void forgetSatisfactions(clang::Sema &S);

/// Makes the next look at this file read it anew, as a file that was never seen.
void forgetFile(clang::FileManager &Files, const clang::FileEntry &File);
/// A file that no search finds, and that shares nothing with any other of its name.
clang::FileEntryRef createFile(clang::FileManager &Files, llvm::StringRef Name, size_t Size);
/// Forgets which files did not exist, and where each header was found.
void forgetSearches(clang::Preprocessor &PP);
/// Forgets what each relative path led to.
void forgetRelativePaths(clang::FileManager &Files);

/// Call this before `Reader`, which is under the context's own external source, reads another file.
/// Clang would give it the old generation of that source, and it would look for nothing new.
void followGenerations(clang::ASTContext &Context, clang::ExternalASTSource &Reader);
/// Puts the precompiled header that `Reader` has just opened ahead of those that it had. Clang
/// takes an identifier from the first that has it, and a chained file counts the others from the
/// last.
void putNewestFirst(clang::ASTReader &Reader);
/// Whether a `#pragma push_macro` waits for its `pop_macro`.
bool hasPushedMacros(const clang::Preprocessor &PP);
/// Calls `Read`, which reads a precompiled header. The `#pragma diagnostic`s that the header leaves
/// in force then apply from `Loc` on, where Clang would apply them only to the start of all files.
void readingDiagnosticState(clang::DiagnosticsEngine &Engine, clang::SourceLocation Loc,
                            llvm::function_ref<void()> Read);

} // namespace livecxx::internals
