#include <format>
#include <iostream>

struct Celsius {
  double degrees;
};

template <> struct std::formatter<Celsius> : std::formatter<double> {
  auto format(Celsius value, std::format_context &context) const {
    return std::format_to(std::formatter<double>::format(value.degrees, context), "°C");
  }
};

std::string heading = std::format("{:*^11}|{:#06x}", "title", 255);

int main() { std::cout << heading << std::format("|{:+.1f}|{}\n", Celsius{21.55}, 1e100); }
