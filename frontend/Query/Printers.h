// Finds out how code, rather than a reading of memory, could show a type.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class PrinterTracker;

/// The ways to show an object of class or enum type `T`, best first.
///
/// Each is `{"form", "origin"}`. The forms are those of `Form` in valueprint/types.py; `origin`
/// tells one definition of the printer from the next. With `UsersOnly`, what the standard library
/// itself offers is left out. This may instantiate templates, so run it in a throwaway fork.
llvm::json::Array findPrinters(clang::Sema &S, const PrinterTracker &Tracker, clang::QualType T,
                               bool UsersOnly);

/// Whether `D` belongs to the standard library, at any depth.
bool isLibraryDecl(const clang::Decl *D);

} // namespace livecxx
