// Spells types for users to read.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// `T` as a user writes it: with no inline namespace or default template argument, and with a
/// library's own names for its classes, such as `std::string` and `Eigen::MatrixXd`.
std::string spellType(clang::ASTContext &Ctx, clang::QualType T);

/// The template arguments of `Class`, with those of a pack in its place.
llvm::SmallVector<clang::TemplateArgument>
flatArguments(const clang::ClassTemplateSpecializationDecl *Class);

} // namespace livecxx
