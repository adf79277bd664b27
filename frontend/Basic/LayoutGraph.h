// The layouts of the user's classes that a function or a variable depends on. Code that was
// compiled apart can be joined only where it agrees on those, and a symbol does not show them.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class LayoutGraph {
public:
  /// Adds the classes that the type of `D` leads to, and gives the indexes of those that it names.
  llvm::json::Array add(const clang::ValueDecl *D);

  /// Each class as {name, file, hash, reaches, is_replaced}. The hash is the same in C as in C++.
  llvm::json::Array take();

private:
  using Indexes = llvm::SmallSetVector<unsigned, 4>;

  void visit(clang::QualType T, Indexes &Found);
  void visit(const clang::RecordDecl *Class, Indexes &Found);
  void visit(llvm::ArrayRef<clang::TemplateArgument> Arguments, Indexes &Found);
  void describe(const clang::RecordDecl *Class, llvm::raw_ostream &Out, Indexes &Found);

  llvm::DenseMap<const clang::RecordDecl *, unsigned> IndexOf;
  std::vector<const clang::RecordDecl *> Classes;
};

/// The file that `D` is written in; empty for a cell.
std::string realPathOf(const clang::Decl *D);

/// The type of `D` as text, with nothing in it that depends on where it is written.
std::string spellingOfType(const clang::ValueDecl *D);

/// A short text that differs if `Text` does.
std::string digestOf(llvm::StringRef Text);

} // namespace livecxx
