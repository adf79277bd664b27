// The stop button, where it can end a cell without a rollback.

#ifndef LIVECXX_STOP_H
#define LIVECXX_STOP_H

#pragma GCC visibility push(hidden)

namespace livecxx {

// stop.cpp

/// The thread that runs the steps of cells, in an executor that has its own process.
bool isMainThread();

/// Whether the stop button was pressed in this cell, and this is the thread that it ends.
bool isStopDue();

/// Throws if a stop is due, unless something on the stack could not bear that.
void safePoint();

/// Ends the process as an interrupt does, so that the kernel rolls the cell back.
[[noreturn]] void stopByRollback();

/// Whether the exception that is being handled is the one that ends a stopped cell.
bool isHandlingStop();

/// A process group to which the stop button sends SIGINT, as a terminal would; or 0.
void setForeground(int Group);

// waits.cpp

/// A call of a function of C's that may wait for input. No exception may pass through such a
/// function, so a stop makes it see end-of-file, and is thrown once it has returned.
class Reading {
public:
  template <class Function> static auto call(Function Read) {
    auto Result = (Reading(), Read());
    if (IsStopped) [[unlikely]]
      stop();
    return Result;
  }

  /// The stop button has taken the place of a line of input.
  static void noteStop();

private:
  Reading() { ++Depth; }
  ~Reading() { --Depth; }

  [[noreturn]] static void stop();

  static constinit inline thread_local int Depth = 0;
  static constinit inline thread_local bool IsStopped = false;
};

} // namespace livecxx

#pragma GCC visibility pop

#endif
