// What a %%test cell of C starts with: doctest's commonest macros, for doctest's own runner.
// frontend/Parse/CheckOperands.h makes each condition record its operands.

#pragma once

void __livecxx_begin_tests(void);
void __livecxx_add_test(void (*)(void), const char *, const char *, int);
void __livecxx_run_tests(void);

/// The macro, its place, its text, a pattern with `{}` for each operand, and the condition.
void __livecxx_check(const char *, const char *, int, const char *, const char *, _Bool);
// Each keeps the operand that has this number and this type, and gives it back.
unsigned long __livecxx_integer(int, unsigned long, unsigned long);
long double __livecxx_real(int, unsigned long, long double);
void *__livecxx_pointer(int, unsigned long, void *);

#define __LIVECXX_CHECK(macro, text, ...)                                                          \
  __livecxx_check(macro, __FILE__, __LINE__, text, "", (__VA_ARGS__))
#define CHECK(...) __LIVECXX_CHECK("CHECK", #__VA_ARGS__, __VA_ARGS__)
#define REQUIRE(...) __LIVECXX_CHECK("REQUIRE", #__VA_ARGS__, __VA_ARGS__)
#define CHECK_FALSE(...) __LIVECXX_CHECK("CHECK_FALSE", #__VA_ARGS__, __VA_ARGS__)
#define REQUIRE_FALSE(...) __LIVECXX_CHECK("REQUIRE_FALSE", #__VA_ARGS__, __VA_ARGS__)
#define CHECK_EQ(a, b) __LIVECXX_CHECK("CHECK_EQ", #a ", " #b, (a) == (b))
#define CHECK_NE(a, b) __LIVECXX_CHECK("CHECK_NE", #a ", " #b, (a) != (b))

#define __LIVECXX_TEST_CASE(name, number)                                                          \
  static void DOCTEST_ANON_FUNC_##number(void);                                                    \
  __livecxx_add_test(DOCTEST_ANON_FUNC_##number, name, __FILE__, __LINE__);                        \
  static void DOCTEST_ANON_FUNC_##number(void)
#define __LIVECXX_NUMBERED_TEST_CASE(name, number) __LIVECXX_TEST_CASE(name, number)
#define TEST_CASE(name) __LIVECXX_NUMBERED_TEST_CASE(name, __COUNTER__)
