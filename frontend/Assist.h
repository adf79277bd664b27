// The queries behind completion, inspection and the magics. Offsets count bytes.

#pragma once

#include "Frontend.h"

#include "clang/Sema/CodeCompleteConsumer.h"

namespace livecxx {

/// What may stand between `code` and `rest`, and starts with `prefix`: `[{text, kind, signature,
/// priority, is_users}]`.
llvm::json::Value complete(Frontend &F, const llvm::json::Object &Request);

/// All that `name` would mean after `code`, each as kernel/magics/inspection.py's `Entity`. With
/// `is_called`, a class or an object is followed by the functions that brackets after it would
/// call.
llvm::json::Value inspect(Frontend &F, const llvm::json::Object &Request);

/// All that the user has defined, in the same form.
llvm::json::Value listEntities(Frontend &F, const llvm::json::Object &Request);

/// Whether the user has a variable, function, enumerator or macro called `name`.
llvm::json::Value isDeclared(Frontend &F, const llvm::json::Object &Request);

/// For `code`, a type or an expression: `{type, size, align, members: [{offset, size, depth,
/// text}]}`, with members measured in bits. An incomplete type has only `type`; an error is null.
llvm::json::Value layOut(Frontend &F, const llvm::json::Object &Request);

/// What the optimiser could drop from `code`, a function's body: `{expressions: [[begin, end]],
/// variables: [name]}`. An error is null.
llvm::json::Value findDiscardedValues(Frontend &F, const llvm::json::Object &Request);

/// The cells' declarations and statements, each as kernel/magics/program.py's `Item`.
llvm::json::Value listItems(Frontend &F, const llvm::json::Object &Request);

/// The headers that a program would have to include for `words`, where the prelude declares them.
/// This goes by spelling, so it may name one too many.
llvm::json::Value findHeaders(Frontend &F, const llvm::json::Object &Request);

// What those share.

using CandidateVisitor =
    llvm::function_ref<void(clang::CodeCompletionResult &, const clang::CodeCompletionString &)>;

/// Visits all that may follow the request's `code` and is called `Name`, or starts with it unless
/// `Exact`.
void forEachCandidate(Frontend &F, const llvm::json::Object &Request, llvm::StringRef Name,
                      bool Exact, CandidateVisitor Visit);

/// The text of the comment that documents `D`; empty if there is none.
std::string commentOn(const clang::Decl *D);

/// What `D` is, in a word.
llvm::StringRef kindOf(const clang::NamedDecl *D);

/// Parses `Code` as a cell, and gives the last thing that it declares; null if it has an error.
inline clang::Decl *parseProbe(Frontend &F, const llvm::Twine &Code) {
  F.Probe.Code = Code.str();
  const size_t Earlier = F.catalog().items().size();
  F.parse(F.Probe);
  const auto &Items = F.catalog().items();
  if (F.compiler().getDiagnostics().hasErrorOccurred() || Items.size() != Earlier + 1)
    return nullptr;
  return Items.back().Decls.empty() ? nullptr : Items.back().Decls.back();
}

} // namespace livecxx
