// liblivecxx_instances.so: see <livecxx/instances.hpp>.

#include <livecxx/instances.hpp>

#include <regex>

namespace {

// Not in the prelude, but the slowest part of the library to optimise.
void useRegex(std::regex &Pattern, std::string &Text, std::smatch &Match, int *Found) {
  Pattern = std::regex(Text);
  Found[0] = std::regex_match(Text, Match, Pattern);
  Found[1] = std::regex_search(Text, Match, Pattern);
  Found[2] = std::regex_match(Text.c_str(), Pattern);
  Found[3] = std::regex_search(Text.c_str(), Pattern);
  Text = std::regex_replace(Text, Pattern, "");
}

} // namespace

extern "C" void livecxx_keep_instances(void (*Keep)(...)) {
  __livecxx::use_all(Keep);
  Keep(useRegex);
}
