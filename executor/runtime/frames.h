// The shadow stack of frontend/CodeGen/Frames.h, and the stops at which the kernel looks at it.
// kernel/session/debugging/wire.py is the other side.

#ifndef LIVECXX_FRAMES_H
#define LIVECXX_FRAMES_H

#include "runtime.h"

#pragma GCC visibility push(hidden)

namespace livecxx {

/// One call of a function of the user's. The addresses of its variables follow it.
struct Frame {
  Frame *Caller;
  std::uint64_t Site;
  /// How many frames it has with its callers; 0 until that is needed.
  std::uint64_t Depth;
  std::uint64_t Slots;
};

/// This thread's.
Frame *&newestFrame();

/// Forget the last cell's breakpoints and steps. The first statement will ask for this one's.
void beginDebugging();

/// Code may have been linked since the last poll, so have the next statement ask for news.
void pollSoon();

/// If this thread is testing a breakpoint's condition, give that up, and do not return.
void abandonCondition();

/// Whether this thread has frames, and so would have something to show at a last stop.
bool hasLastStop();

/// Let the kernel look at this thread's frames, before they are lost to the failure described.
/// If the kernel cannot be reached in a few seconds, `OnHang` is called as a signal's handler.
void lastStop(Describer Describe, void (*OnHang)(int) = nullptr);

} // namespace livecxx

#pragma GCC visibility pop

#endif
