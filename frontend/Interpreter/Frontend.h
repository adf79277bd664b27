// One live Clang: a Parser and a Sema that last for the session, with CodeGen attached. This class
// owns all of the session's state, and connects its parts.

#pragma once

#include "Basic/AbiTags.h"
#include "CodeGen/InstanceCache.h"
#include "CodeGen/Scheduler.h"
#include "Interpreter/InstantiationContext.h"
#include "Interpreter/PrinterTracker.h"
#include "Parse/NameShadowing.h"
#include "Parse/ResultCapture.h"
#include "Redefine/DependentInstances.h"
#include "Redefine/ObjectLifetime.h"
#include "Redefine/Redefinitions.h"
#include "Redefine/Specialisations.h"

namespace livecxx {

class GeneratedNames;
class ClingPragmas;
class HeaderTracker;
class LibraryIncludes;
class MacroTracker;
class ProcessorMacros;

/// Nothing here can be undone: a process forks before each cell, and a failed cell ends its fork.
/// So a Frontend is never destroyed either.
class Frontend {
public:
  /// Starts the compiler that `Compiler`'s invocation describes. Null if that fails.
  static Frontend *create(clang::CompilerInstance &Compiler, DiagnosticLog &Log,
                          llvm::StringRef InstancesPath);

  /// Parses `C`, and fills in what it found. Generates no code.
  void parse(Cell &C);
  /// Instantiates what the cache has stood in for, so that it can be built again.
  void instantiateSkipped();
  /// Generates the code of `C`, which is parsed; nothing if CodeGen reports an error.
  std::optional<Schedule> schedule(const Cell &C, const LinkPolicy &Policy, bool Everything);
  /// An exception left `C`, the newest cell, at the event at `Position`. Takes back the variables
  /// that were therefore never constructed. Gives whether the objects that `C` released stay so.
  bool retract(const Cell &C, unsigned Position);
  /// The live entities that `%del` means by `Name`, which may be qualified.
  llvm::SmallVector<Entity *> entitiesCalled(llvm::StringRef Name);

  clang::CompilerInstance &compiler() { return Compiler; }
  clang::Sema &sema() { return Compiler.getSema(); }
  DiagnosticLog &log() { return Log; }
  Catalog &catalog() { return Definitions; }
  AbiTags &abiTags() { return Tags; }
  HeaderTracker &headers() { return Headers; }
  LibraryIncludes &libraryIncludes() { return Libraries; }
  ProcessorMacros &processorMacros() { return Processor; }
  ClingPragmas &pragmas() { return Pragmas; }
  const Redefinitions &redefinitions() const { return Replacer; }
  const ResultCapture &results() const { return Results; }
  const PrinterTracker &printers() const { return Printers; }
  Emitter &emitter() { return CodeGen; }
  const InstanceCache &instanceCache() const { return Cache; }
  IRStore &store() { return Code; }
  ObjectTable &objects() { return Storage; }

  /// The cell that a query parses, if it needs to.
  Cell Probe{"this cell", ""};
  /// Hears of each top-level declaration, and of each instance of a function, once it is complete.
  std::function<void(const clang::Decl *)> OnDeclaration = [](const clang::Decl *) {};

private:
  class Action;

  Frontend(clang::CompilerInstance &Compiler, DiagnosticLog &Log, Emitter &CodeGen);
  void noteTopLevel(clang::Decl *D);
  void instantiate(const Cell &C);
  void takeBack(const clang::VarDecl *Released);

  clang::CompilerInstance &Compiler;
  DiagnosticLog &Log;
  Catalog Definitions;
  AbiTags Tags;
  PrinterTracker Printers;

  /// The compiler owns the emitter.
  Emitter &CodeGen;
  IRStore Code;
  ObjectTable Storage;
  Scheduler Steps;

  Specialisations Templates;
  DependentInstances Dependents;
  ObjectLifetime Objects;
  Redefinitions Replacer;

  clang::Parser Parser;
  NameShadowing Names;
  ResultCapture Results;
  /// The preprocessor owns these.
  HeaderTracker &Headers;
  MacroTracker &Macros;
  GeneratedNames &Generated;
  ProcessorMacros &Processor;
  ClingPragmas &Pragmas;
  InputDigests &Inputs;
  LibraryIncludes &Libraries;

  InstantiationContext Meaning;
  InstanceCache Cache;
};

} // namespace livecxx
