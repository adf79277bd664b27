// Makes libstdc++ check its preconditions. This comes before any standard header.
//
// _GLIBCXX_ASSERTIONS would report no index and no size, and could not be turned off in a session
// that has started. The frontend fills in the last two arguments, or takes the check out.

#pragma once

#include <bits/c++config.h>

extern "C" [[noreturn, gnu::cold]] void __livecxx_precondition_failed(const char *condition,
                                                                      const char *function,
                                                                      unsigned long left,
                                                                      unsigned long right) noexcept;

#undef __glibcxx_assert
#define __glibcxx_assert(condition)                                                                \
  do {                                                                                             \
    if (!bool(condition))                                                                          \
      __livecxx_precondition_failed(__FILE_NAME__ " " #condition, __func__, 0, 0);                 \
  } while (false)

// With all checks: what the library's debug mode asks of a comparator, without its larger types.
#if __has_feature(address_sanitizer) && !defined(_GLIBCXX_DEBUG)
#include <debug/debug.h>

#define __livecxx_requires_strict(first, last, is_before_itself)                                   \
  do {                                                                                             \
    if (first != last && bool(is_before_itself))                                                   \
      __livecxx_precondition_failed(__FILE_NAME__ " irreflexive", __func__, 0, 0);                 \
  } while (false)
#undef __glibcxx_requires_irreflexive
#define __glibcxx_requires_irreflexive(first, last)                                                \
  __livecxx_requires_strict(first, last, *first < *first)
#undef __glibcxx_requires_irreflexive_pred
#define __glibcxx_requires_irreflexive_pred(first, last, compare)                                  \
  __livecxx_requires_strict(first, last, compare(*first, *first))
#endif
