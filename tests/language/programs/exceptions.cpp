#include <cstdio>
#include <exception>
#include <stdexcept>

struct Guard {
  const char *name;
  ~Guard() { std::printf("~%s %d\n", name, std::uncaught_exceptions()); }
};

struct ParseError : std::runtime_error {
  int line;
  ParseError(int line) : std::runtime_error("parse"), line(line) {}
};

void parse(int line) {
  Guard guard{"parse"};
  throw ParseError(line);
}

void load() try {
  Guard guard{"load"};
  parse(7);
} catch (...) {
  std::throw_with_nested(std::logic_error("load"));
}

std::exception_ptr saved = [] {
  try {
    load();
  } catch (...) {
    return std::current_exception();
  }
  return std::exception_ptr();
}();

int main() {
  try {
    std::rethrow_exception(saved);
  } catch (const std::logic_error &outer) {
    try {
      std::rethrow_if_nested(outer);
    } catch (const ParseError &inner) {
      std::printf("%s %s %d\n", outer.what(), inner.what(), inner.line);
    }
  }
}
