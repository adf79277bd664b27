#include <cctype>
#include <string>

std::string word(unsigned i) { return "word" + std::to_string(i + seed); }

std::string shout(std::string text) {
  for (char &letter : text)
    letter = std::toupper(letter);
  return text;
}
// ----
std::string line;
long found = 0;
// ----
for (unsigned i = 0; i < 3000000; ++i) {
  line += shout(word(i)) + ' ';
  if (line.size() > 1000) {
    for (auto at = line.find("12"); at != line.npos; at = line.find("12", at + 1))
      ++found;
    line = line.substr(990);
  }
}
checksum = found;
