// One live Clang: a Parser and a Sema that last for the session, with CodeGen attached.

#pragma once

#include "Catalog.h"
#include "Cell.h"

namespace livecxx {

class Dependants;
class DiagnosticLog;
class Emitter;
class Headers;
class Macros;
class Names;
class Redefinitions;
class Scheduler;
class Store;

/// Nothing here can be undone: a process forks before each cell, and a failed cell ends its fork.
/// So a Frontend is never destroyed either.
class Frontend {
public:
  /// Starts the compiler that `Compiler`'s invocation describes. Null if that fails.
  static Frontend *create(clang::CompilerInstance &Compiler, DiagnosticLog &Log,
                          llvm::StringRef InstancesPath);

  clang::CompilerInstance &compiler() { return Compiler; }
  clang::Sema &sema() { return Compiler.getSema(); }
  clang::Parser &parser() { return *Parser; }
  DiagnosticLog &log() { return Log; }
  Catalog &catalog() { return Definitions; }
  Redefinitions &redefinitions() { return *Replacer; }
  Dependants &dependants() { return *Instantiated; }
  Names &names() { return *LibraryNames; }
  Headers &headers() { return *UserHeaders; }
  Macros &macros() { return *UserMacros; }
  Emitter &emitter() { return CodeGen; }
  Store &store() { return *Code; }
  Scheduler &scheduler() { return *Steps; }

  /// Parses `C`, and fills in what it found. Generates no code.
  void parse(Cell &C);

  /// The cell that a query parses, if it needs to.
  Cell Probe{"this cell", ""};

private:
  Frontend(clang::CompilerInstance &Compiler, DiagnosticLog &Log, Emitter &CodeGen);

  clang::CompilerInstance &Compiler;
  DiagnosticLog &Log;
  Emitter &CodeGen;
  Catalog Definitions;
  std::unique_ptr<clang::Parser> Parser;
  std::unique_ptr<Redefinitions> Replacer;
  std::unique_ptr<Dependants> Instantiated;
  std::unique_ptr<Names> LibraryNames;
  /// The preprocessor owns these two.
  Headers *UserHeaders;
  Macros *UserMacros;
  std::unique_ptr<Store> Code;
  std::unique_ptr<Scheduler> Steps;
};

} // namespace livecxx
