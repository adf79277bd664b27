// Chooses which stored definitions a cell must build, and which of them are worth optimising.
//
// Code that runs once is cold, and is built at level 0. Time can only be spent in a loop, in
// recursion, or in a function that is called through a pointer. Those are hot, with all they call.

#pragma once

#include "CodeGen/Checks.h"
#include "CodeGen/IRStore.h"

namespace livecxx {

/// The kernel's choices; kernel/session/compiling/compiler.py explains them.
struct LinkPolicy {
  uint64_t Level, CopyLimit, ImportLimit, StorageLimit, PartitionSize, MostPartitions;
  uint64_t TieredLevel, TieredSize, BulkySize;
  CheckPolicy Checks;
};

/// How much of a symbol a unit holds, weakest first. A stronger role meets the need for a weaker.
enum class Role {
  Declare, ///< Its name alone.
  Import,  ///< Its definition too, for the optimiser to read.
  Copy,    ///< A private copy.
  Define,  ///< The definition that later units use.
};

struct LinkPlan {
  Symbol::Tier Tier;
  llvm::MapVector<Symbol *, Role> Roles = {};
  llvm::SmallPtrSet<Symbol *, 8> AddressTaken = {};
  /// See Tiering.h.
  bool IsTiered = false, HasBaseline = false;
};

/// A symbol that the cell needs, whatever else refers to it.
using Root = Summary::Reference;

/// The hot unit that `Roots` need. Build it before asking for the cold one.
LinkPlan planHot(const IRStore &Code, const LinkPolicy &Policy, llvm::ArrayRef<Root> Roots);
/// Divides a large hot unit, for several processors to build. Gives the roots of each partition but
/// the last, callees first: each is planned once those before it are built, as a later cell would
/// be.
std::vector<std::vector<Root>> partition(const IRStore &Code, const LinkPolicy &Policy,
                                         const LinkPlan &Whole);
/// All else that `Roots` need.
LinkPlan planCold(const IRStore &Code, llvm::ArrayRef<Root> Roots);

/// The plan in one line, for the kernel's log.
std::string describe(const LinkPlan &Plan);

} // namespace livecxx
