// Copies what a plan names out of the store, into a module that the executor can link.

#pragma once

#include "CodeGen/LinkPlan.h"

namespace livecxx {

/// A module for the executor to link. executor/messages.py explains each part.
struct Unit {
  struct PlacedVariable {
    std::string Symbol;
    uint64_t Size, Align;
    std::string Image;
    bool IsGuarded, IsConstant;
  };
  struct Patch {
    std::string Entry, Body;
  };

  std::string Bitcode;
  unsigned Level = 0;
  bool IsTiered = false, IsTimed = false;
  std::vector<PlacedVariable> Storage;
  std::vector<Patch> Patches;
};

/// Builds the unit, and notes in `Code` that its symbols are linked.
Unit buildUnit(IRStore &Code, const LinkPolicy &Policy, const LinkPlan &Plan);

} // namespace livecxx
