// Keeps Clang's diagnostics: first for the parser to find fixups in, then for the kernel to show.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// What the frontend knows about an error beyond Clang's message. The kernel puts it into words:
/// kernel/session/compiling/hint_wording.py has a sentence for each kind, with a place for each
/// fact.
struct Hint {
  llvm::StringRef Kind;
  std::vector<std::pair<llvm::StringRef, std::string>> Facts = {};
};

/// An error or a warning, with its notes.
struct LoggedDiagnostic {
  clang::StoredDiagnostic Main;
  std::vector<clang::StoredDiagnostic> Notes = {};
  /// The declaration or class that its message names first, if any.
  clang::NamedDecl *Subject = nullptr;
  /// The bare name that its message starts with, as when no declaration was found for one.
  const clang::IdentifierInfo *Name = nullptr;
  /// A class or enum that it or a note names, and that a later definition has replaced. For one
  /// without a name, this is its typedef.
  const clang::NamedDecl *ReplacedType = nullptr;
  /// Whether it also names another type that is called the same.
  bool MixesDefinitions = false;
  std::optional<Hint> Advice = {};
  /// Whether the parser has looked for a fixup for it.
  bool Examined = false;
  /// Whether the parser loses its way here, so that what it reports later is not worth showing.
  bool Derails = false;

  unsigned id() const { return Main.getID(); }
  bool isError() const { return Main.getLevel() >= clang::DiagnosticsEngine::Error; }
  /// The first note of that kind, or null.
  const clang::StoredDiagnostic *note(unsigned ID) const;
  /// Whether `Note`, one of its own, points at the earlier declaration that it conflicts with.
  bool pointsAtPrevious(const clang::StoredDiagnostic &Note) const;
};

class DiagnosticLog : public clang::DiagnosticConsumer {
public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level Level, const clang::Diagnostic &D) override;

  /// Reports an error that Clang has no message for: a breach of a notebook's own rules.
  void reportError(clang::DiagnosticsEngine &Engine, clang::SourceLocation Loc, Hint Cause);
  /// The same, for what is only worth knowing. No flag makes it an error.
  void reportWarning(clang::DiagnosticsEngine &Engine, clang::SourceLocation Loc, Hint Cause);

  std::vector<LoggedDiagnostic> Entries;
};

} // namespace livecxx
