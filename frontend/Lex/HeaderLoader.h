// Adds a precompiled header to a translation unit that is under way.
//
// Clang does that only for modules, and merges what two of them both declare or instantiate. The
// same machinery serves a header that was precompiled on top of the prelude.

#pragma once

#include "Lex/HeaderFacts.h"

namespace livecxx {

/// Loads `File` as if its text stood at `Where`. It was compiled on the prelude alone, or else on
/// all that were loaded before. Gives the declarations that CodeGen must hear of, in the order of
/// the text. If it gives nothing, `Compiler` can no longer be used.
std::optional<std::vector<clang::Decl *>> loadHeader(clang::CompilerInstance &Compiler,
                                                     clang::ASTConsumer &CodeGen,
                                                     llvm::StringRef File, const HeaderFacts &Facts,
                                                     clang::SourceLocation Where);

/// Whether `Loc` is in a header that `loadHeader` loaded, and so not in the prelude.
bool isInLoadedHeader(const clang::SourceManager &SM, clang::SourceLocation Loc);

/// Those of some kinds, whether parsed or precompiled. Unlike `decls()`, it loads no others.
llvm::SmallVector<clang::Decl *>
membersOfKind(const clang::DeclContext *DC, llvm::function_ref<bool(clang::Decl::Kind)> IsWanted);

} // namespace livecxx
