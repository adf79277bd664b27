// Declarations that no one wrote, made to stand in for one that is hidden.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Declares the class that will replace `Old`, ahead of its definition.
clang::CXXRecordDecl *declareAfresh(const clang::CXXRecordDecl *Old);

/// Declares a function or a function template like `Old`, whose return type is yet to be deduced.
clang::NamedDecl *declareUndeduced(clang::NamedDecl *Old);

/// Lets `Enum::Name` go on finding the enumerator `Hidden`, whose plain name now means another
/// thing.
void keepQualifiedName(clang::EnumConstantDecl *Hidden);

} // namespace livecxx
