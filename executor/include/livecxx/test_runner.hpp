// Runs the checks of a %%test cell, and tells the kernel what became of them. This follows
// doctest's implementation in a translation unit. kernel/magics/test_report.py reads the records.

#pragma once

#include <livecxx/capture.hpp>

#include <atomic>
#include <initializer_list>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace __livecxx::testing {

/// Past this many, failures are only counted.
inline constexpr int most_failures = 20;
inline std::atomic<int> failures;

/// A record is its kind and its fields, each ended by a NUL.
inline void send(std::initializer_list<std::string_view> fields) {
  constexpr unsigned long record_message = 90; // as in kernel/session/trial.py
  std::string record;
  for (std::string_view field : fields)
    record.append(field).push_back('\0');
  __livecxx_send(record_message, record.size(), record.data());
}

/// How the object would read as a cell's result.
inline const char *text_of(unsigned long type, const void *object) {
  constexpr unsigned long value_message = 91; // as in kernel/session/trial.py
  static thread_local char text[1000];
  if (failures >= most_failures)
    return "";
  __livecxx_send(value_message, type, object);
  __livecxx_reply(text, sizeof text - 1);
  return text;
}

class reporter : public doctest::IReporter {
public:
  explicit reporter(const doctest::ContextOptions &) {}

  void test_case_start(const doctest::TestCaseData &test) override {
    current = &test;
    titles = {test.m_name};
  }
  void test_case_reenter(const doctest::TestCaseData &test) override { test_case_start(test); }
  void subcase_start(const doctest::SubcaseSignature &subcase) override {
    if (!current) // Nothing would come back here for the next one.
      problem("stray subcase", subcase.m_file, subcase.m_line);
    titles.push_back(subcase.m_name.c_str());
  }
  void subcase_end() override { titles.pop_back(); }

  void log_assert(const doctest::AssertData &check) override {
    if (!check.m_failed)
      return;
    const char *macro = doctest::assertString(check.m_at);
    if (check.m_threw)
      problem("threw", check.m_file, check.m_line, macro, check.m_expr, check.m_exception.c_str());
    else
      problem("false", check.m_file, check.m_line, macro, check.m_expr, check.m_decomp.c_str());
  }
  void log_message(const doctest::MessageData &message) override {
    bool fails = !(message.m_severity & doctest::assertType::is_warn);
    if (fails)
      problem("fail", message.m_file, message.m_line, "", "", message.m_string.c_str());
    else
      send({"message", message.m_string.c_str()});
  }
  void test_case_exception(const doctest::TestCaseException &thrown) override {
    problem("uncaught", current->m_file.c_str(), current->m_line, "", "",
            thrown.error_string.c_str());
  }
  void test_case_end(const doctest::CurrentTestCaseStats &stats) override {
    using namespace doctest::TestCaseFailureReason;
    if (stats.failure_flags & Timeout)
      problem("slow", current->m_file.c_str(), current->m_line);
    if (stats.failure_flags & (ShouldHaveFailedButDidnt | DidntFailExactlyNumTimes))
      problem("unexpected", current->m_file.c_str(), current->m_line);
  }
  void test_run_end(const doctest::TestRunStats &stats) override { totals = stats; }

  void report_query(const doctest::QueryData &) override {}
  void test_run_start() override {}
  void test_case_skipped(const doctest::TestCaseData &) override {}

  static inline doctest::TestRunStats totals;

private:
  void problem(const char *kind, const char *file, int line, const char *macro = "",
               const char *code = "", const char *found = "") {
    if (failures >= most_failures)
      return;
    std::ostringstream path, notes;
    for (const std::string &title : titles)
      path << title << '\n';
    for (int index = 0; index < get_num_active_contexts(); ++index) {
      get_active_contexts()[index]->stringify(&notes);
      notes << '\n';
    }
    failures += std::string_view(macro).substr(0, 4) != "WARN";
    send({kind, file, std::to_string(line), macro, code, found, path.str(), notes.str()});
  }

  const doctest::TestCaseData *current = nullptr;
  std::vector<std::string> titles;
};

} // namespace __livecxx::testing

extern "C" const char *__livecxx_text_of(unsigned long type, const void *object) {
  return __livecxx::testing::text_of(type, object);
}

extern "C" void __livecxx_add_test(void (*body)(), const char *name, const char *file, int line) {
  using namespace doctest::detail;
  regTest(TestCase(body, file, line, TestSuite() * "") * name);
}

/// Has doctest take the statements between a cell's definitions for one test case. Its public way
/// to check outside a test case would count nothing.
extern "C" void __livecxx_begin_tests() {
  using namespace doctest::detail;
  getRegisteredTests().clear(); // those of earlier cells
  (new doctest::Context)->setAsDefaultForAssertsOutOfTestCases();
  g_cs->no_breaks = true;
  g_cs->currentTest = new TestCase(nullptr, "", 0, TestSuite() * "");
  g_cs->reporters_currently_used = {new __livecxx::testing::reporter(*g_cs)};
  doctest::is_running_in_test = true;
}

extern "C" void __livecxx_run_tests() {
  using namespace __livecxx::testing;
  const int checks = doctest::detail::g_cs->numAssertsCurrentTest_atomic;
  const int failed = doctest::detail::g_cs->numAssertsFailedCurrentTest_atomic;
  doctest::registerReporter<reporter>("livecxx", 0, true);
  doctest::Context context;
  context.addFilter("reporters", "livecxx");
  context.setOption("no-breaks", true);
  context.run();
  const doctest::TestRunStats &totals = reporter::totals;
  send({"end", std::to_string(checks + totals.numAsserts),
        std::to_string(failed + totals.numAssertsFailed),
        failed || totals.numTestCasesFailed ? "failed" : "passed"});
}
