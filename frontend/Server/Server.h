// Answers the kernel's requests. A request is a JSON object whose "op" is one of these, or the name
// of a query (Query/Queries.h). Protocol.h gives the form of each part, and
// kernel/session/compiling/ is the other side.
//
//   fork {folder, include_paths: [{path, is_library}], header_policy, spill}, with a socket
//       This process moves to that socket, where it first says {pid}, and a copy of it stays on the
//       old one. No other answer.
//   compile {name, code, origin, is_file?, delete, fixups, policy, types, helper?, holders?,
//            everything?, members?, show?, code_options?, exports?, trace?, is_program?, is_test?,
//            sees_private?, bounds?: [{offset, value}], timed?, instance_cache?}
//       {fixups}                     to try again, in another fork, with those;
//       {undefined: name}            if there is no such name to delete;
//       {diagnostics, pragmas}       if the cell is refused; or
//       {diagnostics, pragmas, phases, replacements, holders, settled_after, generation, printing,
//       stale, rivals, inclusions, exports: {symbol: link name}, trace}, and the units' bitcode.
//       Only after the last can this process compile another cell.
//   retract {position}
//       An exception left the last cell at that position. The answer is {stale, stay_released}.
//   a query {fixups, ...}
//       {fixups}, as above, or {answer}.
//
// Messages that have an "aside" may come before an answer. ProgressReporter.h lists some, and
// KernelHeaders.h those of a request that has {precompiled: true}.
//
// At any time the answer may be {exhausted: true} if memory ran out, or {fatal: reason} if an
// assertion failed. The process then ends.

#pragma once

#include "Interpreter/Frontend.h"

namespace livecxx {

/// Serves until the peer goes. `Socket` is kept up to date as the process forks.
void serve(Frontend &F, int &Socket);

} // namespace livecxx
