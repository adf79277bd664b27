// Moves the frontend's heap into files as it grows.
//
// Clang frees no part of its AST, so each edit of a class leaves megabytes of instances that no
// cell reads again. As anonymous memory they would stay resident, and each cell's fork would copy
// their page tables. As a private mapping of a file they keep their addresses and contents, but
// Linux may drop them, and a fork pays only for the pages that were touched since.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

struct SpillPolicy {
  /// Where the files go. They have no names, and last as long as a process maps them.
  std::string Folder;
  /// By how many bytes the resident memory may grow before anything is done.
  uint64_t Growth;
  /// The bytes of the folder's file system that must stay free.
  uint64_t Reserve;
};

class HeapSpiller {
public:
  /// No other thread may be running. Memory that cannot be spilled stays as it is.
  void spillIfDue(const SpillPolicy &Policy);

private:
  /// Resident bytes: those that only memory holds, and those that are mapped from files.
  struct Residency {
    uint64_t Dirty, Clean;
  };
  static Residency measure();

  /// As the last pass over the heap left it.
  Residency Settled{UINT64_MAX, UINT64_MAX};
};

} // namespace livecxx
