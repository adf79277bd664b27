// Notices the declarations that may change how a value is shown, so that the kernel can keep its
// descriptions of types until one comes.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class PrinterTracker {
public:
  /// Must see each top-level declaration.
  void noteDeclaration(const clang::Decl *D);
  /// Stands for the declarations of a precompiled header.
  void noteHeader(bool MayHaveFormatters) {
    ++Revision;
    HasFormatters |= MayHaveFormatters;
  }

  /// Changes whenever a declaration may have completed a class, or given it another printer.
  unsigned revision() const { return Revision; }
  /// Whether anything outside the prelude has specialised `std::formatter`.
  bool hasFormatters() const { return HasFormatters; }

private:
  unsigned Revision = 0;
  bool HasFormatters = false;
};

} // namespace livecxx
