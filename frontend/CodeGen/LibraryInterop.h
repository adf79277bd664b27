// What makes cells and ordinarily built libraries one program.

#pragma once

#include "CodeGen/IRStore.h"

namespace livecxx {

/// The attribute of a header's variable that each user of the header defines, and that a program
/// has once: an inline variable, a template's, or a `static` one of an inline function.
inline constexpr llvm::StringLiteral SharedAttribute = "livecxx-shared";
/// The symbol of a thread-local one is that of its control block (Lowering.h), and starts so.
inline constexpr llvm::StringLiteral SharedTLSPrefix = "__livecxx_tls.";

/// Gives the attribute to `V`, which a header defines, and to its guard, if it is of that kind.
void markIfShared(llvm::GlobalVariable &V);
bool isShared(const Symbol &S);
/// The name by which the executor matches the shared variable `S` with a library's.
std::string sharedName(const Symbol &S);

/// Lets vectors be loaded and stored wherever `malloc` would put them. Memory that a library has
/// allocated is aligned no further, and the unaligned instructions are as fast.
void relaxVectorAlignment(llvm::Module &M);

/// Unless `Name` is a variable's, gives it an entry that needs no code: the executor makes a stub.
void prepareExport(IRStore &Code, llvm::StringRef Name);
/// The link name of the address that a library is to have for `S`, once that is built.
llvm::StringRef exportedName(const Symbol &S);

} // namespace livecxx
