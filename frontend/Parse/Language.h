// What the parser of cells does differently for C and for C++. kernel/session/language.py is the
// kernel's side.

#pragma once

#include "Basic/Cell.h"

namespace livecxx {

class AbiTags;
class Catalog;
class CellTokens;
class DiagnosticLog;
class StatementParser;
struct Item;

/// The rules for one cell. The defaults are those of C++, where Clang itself does all of this.
class LanguageRules {
public:
  struct Parts {
    clang::Parser &P;
    DiagnosticLog &Log;
    Catalog &Definitions;
    AbiTags &Tags;
    StatementParser &Statements;
    const CellTokens &T;
    Cell &C;
  };

  /// The rules of the language that the parser was started with.
  static std::unique_ptr<LanguageRules> create(const Parts &Given);
  virtual ~LanguageRules() = default;

  /// Whether the item at `Begin` is a declaration, though inside a function it would be none.
  virtual bool startsDeclaration(unsigned /*Begin*/) const { return false; }
  /// Parses the declaration at `Begin`, unless that is best left to Clang.
  virtual bool parseDeclaration(unsigned /*Begin*/) { return false; }
  /// The item at `Begin` has been parsed, and is about to enter the catalog.
  virtual void reviewDeclaration(const Item &, unsigned /*Begin*/) {}
  /// `Function`, which holds a top-level statement, has been parsed.
  virtual void reviewStatement(clang::FunctionDecl * /*Function*/) {}
  /// Does what Clang leaves for the end of the translation unit.
  virtual void finishCell() {}
};

} // namespace livecxx
