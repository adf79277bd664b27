// Clang's code completion, which `inspect` uses too, to find what a name means at the cursor.

#pragma once

#include "Query/Queries.h"

#include "clang/Sema/CodeCompleteConsumer.h"

namespace livecxx {

using CandidateVisitor =
    llvm::function_ref<void(clang::CodeCompletionResult &, const clang::CodeCompletionString &)>;

/// Visits all that may follow the request's `code` and is called `Name`, or starts with it unless
/// `Exact`.
void forEachCandidate(Frontend &F, const llvm::json::Object &Request, llvm::StringRef Name,
                      bool Exact, CandidateVisitor Visit);

/// What `D` is, in a word.
llvm::StringRef kindOf(const clang::NamedDecl *D);

} // namespace livecxx
