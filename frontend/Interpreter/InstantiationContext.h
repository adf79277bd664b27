// All that can change what an instance of a library's template means, as a digest by which another
// session can tell that it would instantiate the same.
//
// That is the text of every cell, and all that those read, up to the last cell that declared
// anything. Later cells that have only statements and plain variables make no difference to it.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

#include "llvm/Support/BLAKE3.h"

namespace livecxx {

class InputDigests;

class InstantiationContext {
public:
  InstantiationContext(const Catalog &Definitions, const InputDigests &Inputs)
      : Definitions(Definitions), Inputs(Inputs) {}

  /// Takes in the newest cell, which is parsed. Gives whether that has changed the digest.
  bool add(const Cell &C);
  /// An exception left the newest cell at `Position`, so that some names may have come back.
  void retract(unsigned Position);
  llvm::StringRef digest() const { return Digest; }

  /// Whether the newest cell may give instances that exist already a new meaning, or new callees.
  bool mayChangeInstances(const Cell &C) const;

private:
  auto newestItems() const {
    const std::deque<Item> &Items = Definitions.items();
    auto IsEarlier = [&](const Item &I) { return I.Cell < Definitions.cell(); };
    return llvm::make_range(llvm::partition_point(Items, IsEarlier), Items.end());
  }
  bool isInert(const Cell &C) const;

  const Catalog &Definitions;
  const InputDigests &Inputs;
  uint64_t InputsSeen = 0;
  bool WasInert = true;
  llvm::BLAKE3 History;
  std::string Digest;
};

} // namespace livecxx
