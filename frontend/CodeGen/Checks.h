// The run-time checks of a cell's code. docs/checks.md says what they catch.
//
// CodeGen emits every check, and the store keeps them. What becomes of them is decided for each
// unit, so the level can change in a live session.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// The kernel's choices; kernel/session/build_profile.py explains them.
struct CheckPolicy {
  enum class Overflow { AsEmitted, Ignore, Warn };
  /// Whether the user's functions keep the shadow stack of Frames.h, and whether they can stop.
  enum class Frames { None, ForReports, WithStops };

  bool Bounds = false, Addresses = false, Undefined = false;
  /// Whether the executor runs under AddressSanitizer, whatever is checked now.
  bool HasSanitizer = false;
  Overflow OnOverflow = Overflow::Ignore;
  Frames Stack = Frames::None;

  bool operator==(const CheckPolicy &) const = default;
};

/// Whether `T` is an array, or has one as a member, as `std::array` does.
bool holdsArray(clang::QualType T);
/// The attribute of a variable of the user's that has such a type.
inline constexpr llvm::StringLiteral ArrayAttribute = "livecxx-array";

/// Whether `I` is only there for a check.
bool isPartOfCheck(const llvm::Instruction &I);

/// Takes out of a function from a system header the checks that are for the user's own code.
void trustLibraryFunction(llvm::Function &F);

/// Whether the executor is to give `V` room, in a place where an overrun is caught.
bool needsGuardedRoom(const llvm::GlobalVariable &V, const CheckPolicy &Policy);

/// Gives the checks of a unit their final form, or takes them out.
void applyChecks(llvm::Module &M, const CheckPolicy &Policy, bool IsHot);

} // namespace livecxx
