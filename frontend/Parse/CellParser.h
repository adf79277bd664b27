// Parses a cell, one top-level item at a time: applies the item's fixups, lets Clang parse it, and
// looks in Clang's errors for the fixups that the next attempt needs.

#pragma once

#include "Lex/CellTokens.h"
#include "Parse/Language.h"
#include "Parse/MainFunction.h"
#include "Parse/StatementParser.h"
#include "Parse/TokenFeeder.h"
#include "Redefine/DroppedDefinitions.h"
#include "Redefine/Reruns.h"

#include <map>

namespace livecxx {

class DependentInstances;
class LibraryIncludes;
class NameShadowing;
class ObjectLifetime;
class Specialisations;

/// The parts of the session that outlive a cell, and that parsing one uses.
struct ParseContext {
  clang::Parser &P;
  DiagnosticLog &Log;
  Catalog &Definitions;
  AbiTags &Tags;
  HeaderTracker &Headers;
  LibraryIncludes &Libraries;
  MacroTracker &Macros;
  GeneratedNames &Generated;
  NameShadowing &Names;
  ResultCapture &Results;
  Redefinitions &Replacer;
  ObjectLifetime &Objects;
  Specialisations &Templates;
  DependentInstances &Dependents;
};

class CellParser : ParseContext {
public:
  /// `File`, the text of `C`, has just been entered.
  CellParser(const ParseContext &Context, Cell &C, clang::FileID File);

  void parse();

private:
  void parseItems();
  void applyFixups(unsigned Begin);
  void findFixups(unsigned Begin, size_t FirstLogged, const Item *I);
  const Item *parseUserItem(unsigned Begin);
  bool parseNamespace(unsigned Begin);
  bool parseLinkageBlock(unsigned Begin);
  const Item *parseDeclaration(unsigned Begin);
  const Item *addStatement(clang::FunctionDecl *Function, clang::SourceRange Range);
  llvm::SmallVector<clang::Decl *, 1> parseWithClang(unsigned Begin);
  void skipTo(unsigned End);
  void noteLast(const Item &I, unsigned End);
  void runMain();
  void instantiate();

  Cell &C;
  clang::Sema &S;
  const void *const FirstAllocation = S.Context.Allocate(1);
  const CellTokens T;
  TokenFeeder Feeder;
  StatementParser Statements;
  std::unique_ptr<LanguageRules> Rules;
  Reruns Earlier;
  DroppedDefinitions Dropped;
  MainFunction Main;
  /// The fixups that this attempt began with, by token.
  std::multimap<unsigned, Fixup> Given;
  /// The variable whose definition ends the cell, with no `;`. Its value is the cell's result.
  clang::VarDecl *Shown = nullptr;
};

} // namespace livecxx
