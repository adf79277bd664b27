"""The cells that several topics time. Each holds a new number, so that no cache has seen it."""

import random
from typing import NamedTuple

from livecxx.kernel import Console


class Cell(NamedTuple):
    code: str
    output: str = ""


class Transcript(Console):
    """Keeps what a session's cells print, and shows nothing."""

    text = ""

    def stdout(self, text: str) -> None:
        self.text += text

    def stderr(self, text: str) -> None:
        pass


HEADERS = ("iostream", "vector", "string", "map", "algorithm", "memory")
INCLUDES = "".join(f"#include <{header}>\n" for header in HEADERS)


def new_number() -> int:
    return random.randrange(100, 1_000_000)


def first_output() -> Cell:
    number = new_number()
    return Cell(f"std::cout << {number} << std::endl;", f"{number}\n")


def first_map() -> Cell:
    number = new_number()
    code = f"""
        std::map<std::string, std::vector<int>> table;
        table["a"] = {{{number}, 1, 2}};
        std::sort(table["a"].begin(), table["a"].end());
        std::cout << table["a"].back() << std::endl;
    """
    return Cell(code, f"{number}\n")


def later_map() -> Cell:
    number = new_number()
    code = f"""
        table["k{number}"].push_back({number});
        std::cout << table["k{number}"].back() << std::endl;
    """
    return Cell(code, f"{number}\n")
