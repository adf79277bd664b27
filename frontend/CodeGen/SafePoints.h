// Safe points: where a running cell asks whether the stop button was pressed, and throws if so.
//
// A loop that calls something, or holds another loop, polls in each round. A *tight* loop does
// neither, and a poll would keep it from being vectorised. If it is short, or sweeps over memory
// and so must soon end, it has no safe point. Otherwise it is strip-mined: it runs untouched for
// many rounds at a time, inside a new loop that polls.
//
// executor/runtime/stop.cpp has the other half.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Replaces each of the marks of LoopMarks.h, and tells the runtime where no stop may be thrown.
void placeSafePoints(llvm::Module &M);

} // namespace livecxx
