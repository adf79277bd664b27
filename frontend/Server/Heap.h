// The frontend's malloc().
//
// glibc's fills the holes that old cells left, all over the heap. So each cell would write to many
// pages that a snapshot shares, and none of them could stay spilled (HeapSpiller.h). This one keeps
// blocks of a size together, with no header, in one range of addresses that only grows.
//
// It takes no lock. Clang starts a thread only for a deeper stack, and waits for it meanwhile.

#pragma once

#include "llvm/ADT/AddressRanges.h"

namespace livecxx::heap {

/// All the pages that were ever handed out.
llvm::AddressRange extent();

/// Gives up the holes between the blocks that exist by now, and those that they will leave, so that
/// only live objects change their pages.
void seal();

} // namespace livecxx::heap
