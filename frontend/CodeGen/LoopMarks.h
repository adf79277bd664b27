// Marks the user's loops as places where the stop button may end a cell.
//
// A stop unwinds the stack, and only CodeGen knows which destructors that must run. So each loop's
// condition gets a call that may throw, for which CodeGen makes a landing pad. SafePoints.h then
// turns that call into a poll, or removes it.

#pragma once

#include "CodeGen/Marks.h"

namespace livecxx {

/// The function that is called. Its arguments are a `LoopShape`, and the loop's constant bound or
/// 0.
inline constexpr llvm::StringLiteral LoopMark = "__livecxx_loop";

enum class LoopShape {
  Endless, ///< It has no condition, or one that is always true.
  Counted, ///< A `for` with a condition and a step, or over a range.
  Tested,  ///< Any other loop that starts with its condition.
  Stepping ///< Its condition comes last, or has effects, and so cannot be tested an extra time.
};

class LoopMarker {
public:
  /// Marks the loops in `D` that are the user's, in no template, and not marked yet.
  void mark(clang::Decl *D);

private:
  class Visitor;

  std::optional<MarkBuilder> Build;
  clang::FunctionDecl *Mark = nullptr;
  llvm::DenseSet<const clang::Stmt *> Marked;
};

} // namespace livecxx
