// Makes running code tell the kernel where a value is, and of which type.
//
// A type travels as a capture id. These count up from 1 in the order of first use, so the same
// cells give the same bitcode in every session, and their machine code can be cached.

#pragma once

#include "Clang.h"
#include "Printers.h"

namespace livecxx {

/// Wraps a cell's last expression in a call that sends its address. The kernel reads the value
/// during that call, while temporaries still live. Gives back bare what has no result to show:
/// `void`, and streams. The caller finishes the full-expression.
clang::ExprResult captureResult(clang::Sema &S, clang::Expr *Result);

/// Must see each top-level declaration and each instantiated function, before CodeGen does. It
/// makes `__livecxx::type_id<T>` return the capture id of `T`, and calls `notePrinters`.
void noteInstantiation(clang::Sema &S, clang::Decl *D);

/// The canonical, unqualified type that a capture id stands for; null if there is none.
clang::QualType capturedType(uint64_t Id);

} // namespace livecxx
