// The tiered units of one cell, kept on disk, with what another session's store must know of them.

#pragma once

#include "CodeGen/UnitBuilder.h"

namespace livecxx {

struct CachedUnits {
  /// A symbol, as it was linked.
  struct Record {
    /// Empty for a definition that only these units may use.
    std::string Name;
    std::string LinkName, Entry;
    bool IsFunction = false, IsBulky = false;
    /// Whether it is a function that no caller would inline, and so needs no body in the store.
    bool IsOpaque = false;
    /// The definitions that it uses, by their indices in `Defined`.
    std::vector<uint64_t> Uses = {};

    bool operator==(const Record &) const = default;
  };

  std::vector<Record> Defined;
  /// What earlier units must have defined.
  std::vector<Record> Needed;
  std::vector<Unit> Units;
  /// Whether this session's executor was given them.
  bool IsSent = false;

  /// The file appears whole or not at all. Any trouble with the disk only makes a later miss.
  void write(llvm::StringRef Path) const;
  /// Null if the file is missing or damaged, or if another user could have written it.
  static std::unique_ptr<CachedUnits> read(llvm::StringRef Path);
};

} // namespace livecxx
