// A mark is a call that is put into the user's AST so that CodeGen leaves it at the right place in
// the IR, where a later pass finds it. The function that it calls does not exist.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class MarkBuilder {
public:
  explicit MarkBuilder(clang::ASTContext &Context);

  /// Declares a function that returns nothing, has `Name` as its symbol, and that lookup never
  /// finds.
  clang::FunctionDecl *declare(llvm::StringRef Name, llvm::ArrayRef<clang::QualType> Parameters);

  /// A call of `Mark` that constant evaluation passes over.
  clang::Expr *call(clang::FunctionDecl *Mark, llvm::ArrayRef<clang::Expr *> Arguments,
                    clang::SourceLocation At);
  /// An `unsigned long long`.
  clang::Expr *number(uint64_t Value, clang::SourceLocation At);
  /// `(Mark, Value)`
  clang::Expr *before(clang::Expr *Mark, clang::Expr *Value);
  /// The condition of a loop that has none.
  clang::Expr *truth(clang::SourceLocation At);
  clang::Expr *convert(clang::Expr *Value, clang::QualType To, clang::CastKind Kind);

  clang::ASTContext &Context;

private:
  clang::FunctionDecl *IsConstantEvaluated;
};

} // namespace livecxx
