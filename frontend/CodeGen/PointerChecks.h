// Checks on what the user's code reaches through a pointer.
//
// The allocator catches most overruns with a page that faults. But alignment leaves up to 15 bytes
// between a block and that page, and that is where `a[n]` lands. So an index, or the length of a
// copy, is held against the block's exact extent, which the runtime keeps in a table by page.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// The attribute of a function that the user has defined, whatever library has one of its name.
inline constexpr llvm::StringLiteral OwnAttribute = "livecxx-own";

/// Puts a mark before each access of the form `p[i]`, so that some can be taken out again.
void markIndexing(llvm::Function &F);
/// The `p` of a mark; null for any other instruction.
llvm::Value *baseOfIndexMark(const llvm::Instruction &I);
/// Turns the marks into checks.
void checkIndexing(llvm::Module &M);

/// Checks `strcpy`, `memcpy` and their kin against the room that they have.
void checkCopies(llvm::Function &F);

/// The optimiser deletes a block that it can see all uses of, and any mistake with it.
void keepFreedBlocks(llvm::Function &F);

} // namespace livecxx
