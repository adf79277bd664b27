// A top-level array whose size is known only at run time. Clang refuses it. The kernel then runs
// the cell up to the array, evaluates its bounds, and sends the rest with `Cell::Bounds`.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class CellTokens;
struct Item;
struct LoggedDiagnostic;

/// If `Error` refuses such an array in `I`, the item at `Begin`, gives it a hint with the offsets
/// that kernel/session/run_time_arrays.py needs.
void locateRunTimeArray(const clang::SourceManager &SM, const CellTokens &T, unsigned Begin,
                        const Item &I, LoggedDiagnostic &Error);

} // namespace livecxx
