// What a session must know of a precompiled header to tell whether it fits, before loading it.

#pragma once

#include "Lex/HeaderContext.h"

namespace livecxx {

struct HeaderFacts {
  /// Every identifier that it has. No other macro can matter to it.
  llvm::StringSet<> Identifiers;
  /// Those that were macros before it, each as `spellMacro` gives it.
  llvm::StringMap<std::string> MacrosBefore;
  /// The macros that it leaves otherwise than it found them.
  llvm::StringSet<> MacrosChanged;
  llvm::StringSet<> LookedUp;
  VisibleNames Declared;
  /// What `InputDigests` would note of its text.
  std::set<uint64_t> Digests;
  /// The value of `__COUNTER__` before it and after it.
  unsigned CounterBefore = 0, CounterAfter = 0;

  /// They are kept in a file beside the header at `File`. The kernel has its checksum.
  bool write(llvm::StringRef File) const;
  static std::optional<HeaderFacts> read(llvm::StringRef File);
};

} // namespace livecxx
