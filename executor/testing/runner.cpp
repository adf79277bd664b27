// doctest's implementation, which takes many seconds to compile, built ahead for %%test.

#define DOCTEST_CONFIG_IMPLEMENT
// The executor's own handlers give a backtrace.
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS
// It would read a file in /proc at each failure.
#define DOCTEST_IS_DEBUGGER_ACTIVE() false
#include <doctest/doctest.h>

#include <livecxx/test_runner.hpp>

#include <charconv>

// The rest serves <livecxx/testing.h>.

namespace {

struct Operand {
  enum { Unevaluated, Typed, Real } Kind;
  unsigned long Type, Bits;
  long double Number;
};

thread_local Operand Operands[32];

void keep(unsigned Index, Operand Value) {
  if (Index < std::size(Operands))
    Operands[Index] = Value;
}

std::string textOf(unsigned Index) {
  const Operand Value = Index < std::size(Operands) ? Operands[Index] : Operand{};
  if (Value.Kind == Operand::Unevaluated)
    return "...";
  if (Value.Kind == Operand::Typed) // A narrower integer is the first bytes of a wider one.
    return __livecxx::testing::text_of(Value.Type, &Value.Bits);
  char Text[64];
  const double Narrow = Value.Number;
  return {Text, Narrow == Value.Number ? std::to_chars(Text, std::end(Text), Narrow).ptr
                                       : std::to_chars(Text, std::end(Text), Value.Number).ptr};
}

std::string filled(std::string Pattern) {
  for (std::size_t At = 0, Index = 0; (At = Pattern.find("{}", At)) != Pattern.npos; ++Index) {
    const std::string Text = textOf(Index);
    Pattern.replace(At, 2, Text);
    At += Text.size();
  }
  return Pattern;
}

doctest::assertType::Enum kindOf(std::string_view Macro) {
  using namespace doctest::assertType;
  for (Enum Each : {DT_REQUIRE, DT_CHECK_FALSE, DT_REQUIRE_FALSE, DT_CHECK_EQ, DT_CHECK_NE})
    if (Macro == doctest::assertString(Each))
      return Each;
  return DT_CHECK;
}

} // namespace

extern "C" unsigned long __livecxx_integer(int Index, unsigned long Type, unsigned long Value) {
  keep(Index, {Operand::Typed, Type, Value, 0});
  return Value;
}

extern "C" void *__livecxx_pointer(int Index, unsigned long Type, void *Value) {
  keep(Index, {Operand::Typed, Type, reinterpret_cast<unsigned long>(Value), 0});
  return Value;
}

extern "C" long double __livecxx_real(int Index, unsigned long, long double Value) {
  keep(Index, {Operand::Real, 0, 0, Value});
  return Value;
}

extern "C" void __livecxx_check(const char *Macro, const char *File, int Line, const char *Text,
                                const char *Pattern, bool Condition) {
  const doctest::assertType::Enum Kind = kindOf(Macro);
  const bool Holds = Condition != bool(Kind & doctest::assertType::is_false);
  doctest::detail::ResultBuilder Check(Kind, File, Line, Text);
  Check.setResult({Holds, Holds ? "" : filled(Pattern).c_str()});
  std::fill_n(Operands, std::size(Operands), Operand{});
  Check.log();
  Check.react();
}
