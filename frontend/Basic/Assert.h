// Assertions that stay on in every build. `assert` cannot serve: the frontend is compiled with
// NDEBUG, as Clang's prebuilt libraries were, so that the two agree on the layout of their classes.

#pragma once

#include "llvm/Support/ErrorHandling.h"

/// A failure ends this fork, which costs one cell. The kernel is told the message.
#define LIVECXX_ASSERT(Condition, Message)                                                         \
  ((Condition) ? void() : llvm::report_fatal_error(__FILE_NAME__ ": " Message " (" #Condition ")"))
