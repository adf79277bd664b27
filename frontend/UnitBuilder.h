// Copies what a plan names out of the store, into a module that the executor can link.

#pragma once

#include "LinkPlan.h"

namespace livecxx {

/// As `Unit` in executor/messages.py.
struct Unit {
  std::string Bitcode;
  unsigned Level = 0;
  llvm::json::Array Storage, Patches;
};

/// Builds the unit, and notes in `Code` that its symbols are linked.
Unit buildUnit(Store &Code, const LinkPolicy &Policy, const LinkPlan &Plan);

} // namespace livecxx
