// What the files that check a cell's code share. docs/checks.md says what they catch.

#ifndef LIVECXX_CHECKS_H
#define LIVECXX_CHECKS_H

#include "../allocator/heap.h"
#include "runtime.h"

#include <functional>

#pragma GCC visibility push(hidden)

namespace livecxx {

using heap::Address;

// heap.cpp

/// The block or variable that holds `At`, or else the one that it has strayed from.
heap::Block blockNear(Address At);

/// Visits each variable that livecxx_place_variable() gave room.
void forEachVariable(const std::function<void(Address, std::size_t)> &Visit);

/// Adds the calls, as numbers on one line.
void addTrace(Report &Out, std::string_view Key, const heap::Trace &Calls);

// leaks.cpp

/// For a `main` that did not return.
void stopWatchingForLeaks();

// sanitizer.cpp: the same services, where AddressSanitizer is the allocator.

namespace sanitizer {
bool isLoaded();
void start();
void beginCell();
/// Whether this thread runs the executor's own code, whose blocks and accesses are not judged.
bool runsOwnCode();
bool setOwnCode(bool IsOwn);
heap::Block blockNear(Address At);
bool isDeadLocal(Address At);
heap::Trace allocationOf(Address Block);
Address placeVariable(std::size_t Size, std::size_t Align, bool OnOwnPages);
} // namespace sanitizer

} // namespace livecxx

#pragma GCC visibility pop

#endif
