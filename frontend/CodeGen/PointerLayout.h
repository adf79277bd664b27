// Where the pointers lie in an object of some type, for the runtime to follow them.
//
// The runtime asks whether any live variable points into a replaced object. Types say which words
// to look at, and keep that search short: a `std::map<std::string, int>` can point into nothing
// else.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// A table in the form that executor/runtime/pointers.cpp describes. Empty if there are no
/// pointers.
using PointerLayout = std::vector<uint64_t>;

/// The pointers by which a `T` may point into an object that it does not own.
PointerLayout borrowingPointers(clang::ASTContext &Context, clang::QualType T);
/// The pointers to the memory that the destructor of a `T` may free.
PointerLayout owningPointers(clang::ASTContext &Context, clang::QualType T);
/// A layout for `Size` bytes of which nothing is known.
PointerLayout unknownPointers(uint64_t Size);

/// Whether destroying a `T` only frees memory, so that no program can tell when it happens.
bool ownsOnlyMemory(clang::QualType T);
/// Whether a `T` has a thread in it, which its destructor is to end.
bool ownsThreads(clang::QualType T);

} // namespace livecxx
