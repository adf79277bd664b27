// The instances of standard templates that a library has ready: see <livecxx/instances.hpp>.

#pragma once

#include "Clang.h"

namespace livecxx {

class Instances {
public:
  /// Reads the symbols of the library at `Path`. With no such library, there are none.
  explicit Instances(llvm::StringRef Path);

  bool empty() const { return Functions.empty(); }
  bool contains(llvm::StringRef Symbol) const { return Functions.contains(Symbol); }
  /// Gives them all up if `D` changes what they would do, as an `operator new` of the user's does.
  void review(const clang::Decl *D);

private:
  llvm::StringSet<> Functions;
};

} // namespace livecxx
