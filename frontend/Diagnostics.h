// Keeps Clang's diagnostics: first for the mends to read, then for the kernel.

#pragma once

#include "Clang.h"

namespace livecxx {

/// An error or a warning, with its notes.
struct Report {
  clang::StoredDiagnostic Main;
  std::vector<clang::StoredDiagnostic> Notes = {};
  /// The declaration or class that its message names first, if any.
  clang::NamedDecl *Subject = nullptr;
  /// The bare name that its message starts with, as when no declaration was found for one.
  const clang::IdentifierInfo *Name = nullptr;
  /// A class or enum that it or a note names, and that a later definition has replaced.
  const clang::TagDecl *ReplacedType = nullptr;
  /// Whether a mend has been looked for.
  bool Examined = false;
  /// Whether the parser loses its way here, so that what it reports later is not worth showing.
  bool Derails = false;

  unsigned id() const { return Main.getID(); }
  bool isError() const { return Main.getLevel() >= clang::DiagnosticsEngine::Error; }
  /// The first note of that kind, or null.
  const clang::StoredDiagnostic *note(unsigned ID) const;
};

class DiagnosticLog : public clang::DiagnosticConsumer {
public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level Level, const clang::Diagnostic &D) override;

  std::vector<Report> Reports;

  /// Empties the log. Each diagnostic is {is_error, in_user_code, message, rendered, notes}, where
  /// `rendered` is what Clang prints, in colour.
  llvm::json::Array take(clang::CompilerInstance &Compiler);
};

/// Reports a breach of a notebook's own rules.
void reportError(clang::Sema &S, clang::SourceLocation Loc, const llvm::Twine &Message);

} // namespace livecxx
