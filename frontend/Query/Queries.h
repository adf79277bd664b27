// Every question that the kernel can ask of Clang. Each is answered in a fork that is then thrown
// away, so it may parse and instantiate freely. Offsets count bytes.
//
// kernel/session/compiling/queries.py is the other side: one method for each, with the fields of
// its answer.

#pragma once

#include "Interpreter/Frontend.h"

namespace livecxx {

using Query = llvm::json::Value (*)(Frontend &, const llvm::json::Object &Request);

/// The query of that name, or null.
Query findQuery(llvm::StringRef Name);

/// What may stand between `code` and `rest`, and starts with `prefix`.
llvm::json::Value complete(Frontend &F, const llvm::json::Object &Request);

/// The declarations and macros that `name` would mean after `code`. With `is_called`, a class or an
/// object is followed by the functions that brackets after it would call.
llvm::json::Value inspect(Frontend &F, const llvm::json::Object &Request);

/// All that the user has defined, in the same form.
llvm::json::Value listEntities(Frontend &F, const llvm::json::Object &Request);

/// Whether the user has a variable, function, enumerator or macro called `name`.
llvm::json::Value isDeclared(Frontend &F, const llvm::json::Object &Request);

/// The type, size, alignment and members of `code`, a type or an expression; null on an error.
llvm::json::Value layOut(Frontend &F, const llvm::json::Object &Request);

/// The expressions and variables that the optimiser could drop from `code`, a function's body; null
/// on an error.
llvm::json::Value findDiscardedValues(Frontend &F, const llvm::json::Object &Request);

/// The cells' declarations and statements, with what `%export` needs to make a program of them.
llvm::json::Value listItems(Frontend &F, const llvm::json::Object &Request);

/// The origin of each cell, by its number.
llvm::json::Value listOrigins(Frontend &F, const llvm::json::Object &Request);

/// The headers that a program would have to include for `words`, where the prelude declares them.
/// This goes by spelling, so it may name one too many.
llvm::json::Value findHeaders(Frontend &F, const llvm::json::Object &Request);

/// For each of `symbols`, which a link is missing: where it is declared, which of the user's
/// definitions needs it, what else its header declares, and what the session defines by that name.
llvm::json::Value describeDeclarations(Frontend &F, const llvm::json::Object &Request);

/// Of `symbols`, those that the cells define, and those that they leave to the user's sources or
/// libraries, with the layouts that they expect there. Also the classes that were replaced.
llvm::json::Value describeImports(Frontend &F, const llvm::json::Object &Request);

/// The cells' `#include`s that lead to a header which has changed on disk.
llvm::json::Value listOutdatedInclusions(Frontend &F, const llvm::json::Object &Request);

/// Those of `symbols` that the session defines, each with whether it is a function.
llvm::json::Value findDefinitions(Frontend &F, const llvm::json::Object &Request);

/// The sites and variables of each of the user's functions, for the debugger.
llvm::json::Value describeFrames(Frontend &F, const llvm::json::Object &Request);

/// How a type lies in memory, and the types that it leads to. valueprint/types.py states the
/// answer.
///
/// The request names the type by one of `capture` (a capture id), `type` (a type id) and `rtti`
/// (the name in a polymorphic object's `type_info`). `known` lists the library classes that the
/// kernel reads from memory, for which the library's own printers need not be looked for.
llvm::json::Value describeTypes(Frontend &F, const llvm::json::Object &Request);

// For Python's `cxx`, whose executor/bridge/clang.py is the other side. A request names a scope by
// `type`, which is a capture id, or else by `path`, which lists namespaces.

/// What kind of thing `name` is in the scope.
llvm::json::Value lookUpName(Frontend &F, const llvm::json::Object &Request);
/// The public names in the scope. At the top level, only the user's.
llvm::json::Value listNames(Frontend &F, const llvm::json::Object &Request);
/// The text and comment of each declaration of `name`: "" for constructors, "*" for all members.
llvm::json::Value listDeclarations(Frontend &F, const llvm::json::Object &Request);
/// The name of `type`, and its public fields or its enumerators.
llvm::json::Value describeClass(Frontend &F, const llvm::json::Object &Request);
/// Those of `symbols`, which are thunks, that no later cell can have changed.
llvm::json::Value listCurrentThunks(Frontend &F, const llvm::json::Object &Request);

/// For the queries: parses `Code` as a cell of one item, and gives the last thing that it declares;
/// null if it has an error.
clang::Decl *parseProbe(Frontend &F, const llvm::Twine &Code);

} // namespace livecxx
