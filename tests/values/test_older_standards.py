"""The library's layouts differ by standard, and the helpers and headers must compile in each."""

import pytest

from livecxx.kernel import Session
from support import Notebook

CELL = """
#include <livecxx/display.hpp>
struct Metres { int n; };
std::ostream &operator<<(std::ostream &out, Metres m) { return out << m.n << " m"; }
struct Both {
  int items[2]{1, 2};
  const int *begin() const { return items; }
  const int *end() const { return items + 2; }
};
struct Grid {
  int rows() const { return 1; }
  int cols() const { return 2; }
  int operator()(int, int column) const { return column; }
};
struct Bold {};
auto mime_bundle_repr(Bold) { return livecxx::html("<b>"); }
struct All {
  Metres metres{3}; Both both; Grid grid; Bold bold;
  std::optional<std::string> optional = "s";
  std::variant<int, char> variant = 'c';
  std::map<int, std::list<int>> map{{1, {2}}};
  std::unordered_set<int> set{4};
  std::unique_ptr<int> owner = std::make_unique<int>(5);
};
livecxx::imshow(Grid{});
All{}"""


@pytest.mark.parametrize("std", ["c++17", "c++20"])
def test_every_way_of_showing(std):
    with Session(std=std) as session:
        session.optimisation = 0
        session.execute("1")  # The first cell may bring a notice.
        outcome = Notebook(session)(CELL)
    assert outcome.said == "<plot>"
    assert outcome.result.splitlines()[1:9] == [
        "  metres = 3 m,",
        "  both = { 1, 2 },",
        "  grid = { { 0, 1 } },",
        "  bold = <b>,",
        '  optional = "s",',
        "  variant = 'c',",
        "  map = { 1 => { 2 } },",
        "  set = { 4 },",
    ]
    assert outcome.result.endswith(" -> 5\n}")
