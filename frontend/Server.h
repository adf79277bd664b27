// Answers the kernel's requests. A request is a JSON object whose "op" is one of these, or a query
// (Queries.h). kernel/session/compiler.py is the other side.
//
//   fork {folder, include_paths: [{path, is_library}]}, with a socket
//       This process moves to that socket, where it first says {pid}, and a copy of it stays on the
//       old one. No other answer.
//   compile {name, code, mends, policy, types, helper, everything, members?}
//       {mends}                      to try again, in another fork, with those;
//       {diagnostics}                if the cell is refused; or
//       {diagnostics, stale, steps, units: [{size, level, storage, patches}]}, and their bitcode.
//       Only after the last can this process compile another cell.
//   retract {position}
//       The last cell threw at that position. The answer is {stale}.
//   a query {mends, ...}
//       {mends}, as above, or {answer}.
//
// At any time the answer may be {exhausted: true}, after which the process ends.

#pragma once

#include "Frontend.h"

namespace livecxx {

/// Serves until the peer goes. `Socket` is kept up to date as the process forks.
void serve(Frontend &F, int &Socket);

} // namespace livecxx
