// Where the checks that the frontend puts into a cell's code go when they fail.
// kernel/session/running/mistakes.py has the words.

#include "checks.h"

#include <atomic>
#include <cstdlib>
#include <set>

using namespace livecxx;

namespace {

/// The places that have overflowed, by a hash that is never 0. A loop may come here on every round.
std::atomic<std::uint64_t> Overflowed[1 << 12];

/// The entry that has `Place`, or a free one. Null if the table is full.
std::atomic<std::uint64_t> *entryOf(std::uint64_t Place) {
  for (std::size_t Step = 0; Step < std::size(Overflowed); ++Step) {
    auto &Entry = Overflowed[(Place + Step) % std::size(Overflowed)];
    if (std::uint64_t Held = Entry.load(std::memory_order_relaxed); Held == Place || !Held)
      return &Entry;
  }
  return nullptr;
}

std::string account(std::string_view Check, Describer Describe) {
  std::string Text;
  Report Out(Text);
  Out.add("check", Check);
  Describe(Out);
  Out.addFrames();
  return Text;
}

} // namespace

void livecxx::forgetOverflows() {
  for (auto &Entry : Overflowed)
    Entry = 0;
}

bool livecxx::warn(std::string_view Check, Describer Describe) {
  OwnCode Scope;
  std::string Text = account(Check, Describe);
  return !ask(Question::Warn, Text.size(), 0, Text.data()).empty();
}

void livecxx::failCheck(std::string_view Check, Describer Describe) {
  if (isOwnProcess())
    reportAndDie([&](Report &Out) {
      Out.add("check", Check);
      Describe(Out);
    });
  // A fork that a cell made has no kernel to ask for words.
  if (!warn(Check, Describe))
    fprintf(stderr, "A check failed in a child process: %.*s\n", int(Check.size()), Check.data());
  std::abort();
}

/// `Left` and `Right` are what the condition compared, if the frontend could tell.
LIVECXX_EXPORT void __livecxx_precondition_failed(const char *Condition, const char *Function,
                                                  std::int64_t Left, std::int64_t Right) {
  failCheck("precondition", [&](Report &Out) {
    Out.add("condition", Condition);
    Out.add("function", Function);
    Out.add("left", Left);
    Out.add("right", Right);
  });
}

/// `Kind` is the number that Clang gives one of UBSan's checks.
LIVECXX_EXPORT void __livecxx_undefined(std::int64_t Kind, std::int64_t Left, std::int64_t Right) {
  failCheck("undefined", [&](Report &Out) {
    Out.add("kind", Kind);
    Out.add("left", Left);
    Out.add("right", Right);
  });
}

LIVECXX_EXPORT void __livecxx_bad_index(Address Base, std::int64_t Index, std::int64_t Stride) {
  failCheck("index", [&](Report &Out) {
    Out.add("index", Index);
    Out.add("stride", Stride);
    Out.addMemory(Base);
  });
}

/// `Operation` has the operator's character in its low byte, and the operands' width above that.
LIVECXX_EXPORT void __livecxx_overflow(std::uint64_t Place, std::int64_t Operation,
                                       std::int64_t Left, std::int64_t Right) {
  auto *Entry = entryOf(Place);
  if (std::uint64_t None = 0; !Entry || *Entry || !Entry->compare_exchange_strong(None, Place))
    return;
  bool WasHeard = warn("overflow", [&](Report &Out) {
    char Operator = Operation;
    Out.add("operator", {&Operator, 1});
    Out.add("bits", Operation >> 8);
    Out.add("left", Left);
    Out.add("right", Right);
  });
  // Between cells nobody listens, and it may happen again. A child process never will be heard.
  if (!WasHeard && isOwnProcess())
    *Entry = 0;
}

LIVECXX_EXPORT void __livecxx_cell___stack_chk_fail() {
  failCheck("stack", [](Report &) {});
}

/// `Node` is a `_Rb_tree_node_base`. The header is the one that is red and its parent's parent.
LIVECXX_EXPORT void __livecxx_require_tree_element(const std::_Rb_tree_node_base *Node) {
  if (Node && Node->_M_color == std::_S_red &&
      (!Node->_M_parent || Node->_M_parent->_M_parent == Node))
    failCheck("end", [](Report &) {});
}
