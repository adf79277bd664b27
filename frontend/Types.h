// Tells the kernel about types: how they are spelled, and how they lie in memory.

#pragma once

#include "Clang.h"

namespace livecxx {

class Frontend;

/// \p T as a user writes it: with no inline namespace or default template argument, and with a
/// library's own names for its classes, such as `std::string` and `Eigen::MatrixXd`.
std::string spellType(clang::ASTContext &Ctx, clang::QualType T);

/// The template arguments of \p Class, with those of a pack in its place.
llvm::SmallVector<clang::TemplateArgument>
flatArguments(const clang::ClassTemplateSpecializationDecl *Class);

/// Describes a type and those that it leads to. valueprint/types.py states the answer.
///
/// The request names the type by one of `capture` (a capture id), `type` (a type id) and `rtti`
/// (the name in a polymorphic object's `type_info`). `known` lists the library classes that the
/// kernel reads from memory, for which the library's own printers need not be looked for.
llvm::json::Value describeTypes(Frontend &F, const llvm::json::Object &Request);

} // namespace livecxx
