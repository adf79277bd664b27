// Finds out how code, rather than a reading of memory, could show a type.

#pragma once

#include "Clang.h"

namespace livecxx {

/// The ways to show an object of class or enum type \p T, best first.
///
/// Each is `{"form", "origin"}`. The forms are those of `Form` in valueprint/types.py; `origin`
/// tells one definition of the printer from the next. With \p UsersOnly, what the standard library
/// itself offers is left out. This may instantiate templates, so run it in a throwaway fork.
llvm::json::Array findPrinters(clang::Sema &S, clang::QualType T, bool UsersOnly);

/// Must see each top-level declaration.
void notePrinters(const clang::Decl *D);

/// Changes whenever a declaration may have completed a class or given it another printer. While it
/// stays the same, the kernel need not ask about a type again.
unsigned printingRevision();

/// Whether \p D belongs to the standard library, at any depth.
bool isLibraryDecl(const clang::Decl *D);

} // namespace livecxx
