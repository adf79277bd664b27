// Makes running code tell the kernel where a value is, and of which type.
//
// Running code names a type by a small number, its capture id (no relation to a lambda's captures,
// nor to the type ids of queries, which are addresses in the AST). Capture ids count up from 1 in
// the order of first use, so the same cells give the same bitcode in every session, and their
// machine code can be cached.

#pragma once

#include "Basic/Clang.h"

#include "llvm/ADT/UniqueVector.h"

namespace livecxx {

class ResultCapture {
public:
  explicit ResultCapture(clang::Sema &S) : S(S) {}

  /// Wraps a cell's last expression in a call that sends its address. The kernel reads the value
  /// during that call, while temporaries still live. An expression with nothing to show, of type
  /// `void` or a stream, is given back as it is. The caller finishes the full-expression.
  clang::ExprResult wrap(clang::Expr *Result);

  /// Makes each instance of `__livecxx::type_id<T>` return the capture id of `T`. Must see each
  /// function that Clang instantiates, before CodeGen does.
  void noteInstance(clang::FunctionDecl *Instance);
  /// Whether `F` is an instance that `noteInstance` would change.
  static bool isTypeId(const clang::FunctionDecl *F);

  /// C has no templates, so there each call of `__livecxx_type_id(&object)` gives way to the
  /// capture id. Must see each function definition of C, before CodeGen does.
  void replaceTypeIdCalls(clang::FunctionDecl *Function);

  /// A literal of the number by which the kernel knows `T`.
  clang::Expr *captureId(clang::QualType T, clang::SourceLocation Loc);
  /// The canonical, unqualified type that a capture id stands for; null if there is none.
  clang::QualType typeOf(uint64_t Id) const;

private:
  clang::Sema &S;
  llvm::UniqueVector<const clang::Type *> Types;
};

} // namespace livecxx
