// The instances of standard templates that are compiled when the wheel is built, and that a session
// only calls. <livecxx/instances.hpp> lists them.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class PrebuiltInstances {
public:
  /// Reads the symbols of the library at `Path`. With no such library, there are none.
  explicit PrebuiltInstances(llvm::StringRef Path);

  bool empty() const { return Functions.empty(); }
  bool contains(llvm::StringRef Symbol) const { return Functions.contains(Symbol); }
  /// Stops offering any if `D` changes what they would do, as an `operator new` of the user's does.
  void review(const clang::Decl *D);

private:
  llvm::StringSet<> Functions;
};

} // namespace livecxx
