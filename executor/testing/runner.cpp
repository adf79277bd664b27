// doctest's implementation, which takes many seconds to compile, built ahead for %%test.

#define DOCTEST_CONFIG_IMPLEMENT
// The executor's own handlers give a backtrace.
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS
// It would read a file in /proc at each failure.
#define DOCTEST_IS_DEBUGGER_ACTIVE() false
#include <doctest/doctest.h>

#include <livecxx/test_runner.hpp>
