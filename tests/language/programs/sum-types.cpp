#include <cstdio>
#include <expected>
#include <memory>
#include <variant>

struct Quotient;

using Expression = std::variant<int, std::unique_ptr<Quotient>>;

struct Quotient {
  Expression above, below;
};

using Result = std::expected<int, const char *>;

struct Evaluate {
  Result operator()(int number) const { return number; }
  Result operator()(const std::unique_ptr<Quotient> &) const;
};

Result evaluate(const Expression &expression) { return std::visit(Evaluate{}, expression); }

Result Evaluate::operator()(const std::unique_ptr<Quotient> &quotient) const {
  return evaluate(quotient->below).and_then([&](int below) -> Result {
    if (below == 0)
      return std::unexpected("division by zero");
    return evaluate(quotient->above).transform([=](int above) { return above / below; });
  });
}

Expression over(Expression a, Expression b) {
  return std::make_unique<Quotient>(std::move(a), std::move(b));
}

int main() {
  std::printf("%d %s\n", *evaluate(over(84, over(4, 2))), evaluate(over(1, over(1, 2))).error());
}
