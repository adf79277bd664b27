#include <iostream>
#include <map>
#include <queue>
#include <sstream>
#include <string>
#include <unordered_set>

struct Word {
  std::string text;
  bool operator==(const Word &) const = default;
};

template <> struct std::hash<Word> {
  std::size_t operator()(const Word &word) const { return word.text.size(); }
};

std::map<std::string, int> tally(const std::string &text) {
  std::map<std::string, int> counts;
  std::istringstream in(text);
  for (std::string word; in >> word;)
    ++counts[word];
  return counts;
}

auto counts = tally("to be or not to be that is to say");

std::unordered_set<Word> ignored{{"be"}, {"or"}};

int main() {
  std::priority_queue<std::pair<int, std::string>> queue;
  for (const auto &[word, count] : counts)
    if (!ignored.contains({word}))
      queue.emplace(count, word);
  for (; !queue.empty(); queue.pop())
    std::cout << queue.top().second << '=' << queue.top().first << ' ';
}
