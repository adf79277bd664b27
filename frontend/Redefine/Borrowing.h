// What types say of whether one object may point into another.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Whether an object of this type may point into one that it does not own.
bool isBorrower(clang::QualType T);

/// How many addresses of some kind an object has room for.
enum class Room { None, One, Many };

/// The room in a `Holder` for addresses of an `Owner`, or of anything that ends with one.
Room roomForPartsOf(clang::QualType Holder, clang::QualType Owner);
/// The room in a `Holder` for addresses of a `Target` itself, which may be `const`.
Room roomFor(clang::QualType Holder, clang::QualType Target);
/// Whether a `Holder` has in it a `std::function` or the like, which can keep anything.
bool hidesTypes(clang::QualType Holder);

/// Whether `V`, whose initialiser names `Other`, may have kept its address: as a view does, or a
/// lock, or a handle into a library's context.
bool mayPointInto(const clang::VarDecl *V, const clang::VarDecl *Other);

} // namespace livecxx
