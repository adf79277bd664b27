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

/// False only if the top-level declaration \p D leaves every class and its printers as they were.
bool mayAffectPrinting(const clang::Decl *D);

/// Whether \p D belongs to the standard library, at any depth.
bool isLibraryDecl(const clang::Decl *D);

} // namespace livecxx
