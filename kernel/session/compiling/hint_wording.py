"""What to tell the user about an error, given its hint from frontend/Basic/Diagnostics.h."""

from collections.abc import Mapping

_SENTENCES = {
    # These follow Clang's own message.
    "misspelt": "did you mean '{name}'?",
    "missing_header": "add '#include {header}'",
    "later_standard": "it may need a later standard than {standard}",
    "replaced_type": (
        "'{name}' was defined again, and something here was made with the old one: "
        "run its cell again"
    ),
    "auto_from_itself": "to change one that exists, assign to it without 'auto'",
    "variable_length_array": "make the size a constant, or use a std::vector",
    "variable_length_in_c": "make the size a constant, or use malloc",
    # These are the whole message, for the rules of a notebook.
    "initialised_from_itself": (
        "this defines a new '{name}', which has no value yet; "
        "to change the one that exists, write '{assignment};'"
    ),
    "return_outside_function": "'return' is only allowed inside a function",
    "needs_a_frame": (
        "what this call gives lasts only while its function runs, and here there is none: "
        "put the call and the code that uses it in braces, or in a function"
    ),
    "program_without_main": "a program needs a 'main' function",
    "earlier_name": (
        "this '{name}' is the one from {cell}, and not the library's; "
        "to have the library's, run '%del {name}' first, or begin this cell with %%program"
    ),
    "main_ran_before": "'main' has run once already, when {cell} defined it; this runs it again",
    "too_many_tokens": "this cell expands to more than {limit} tokens",
}

# Under an earlier standard than its own, a header is there but declares nothing.
_HEADERS_SINCE = {
    "20": (
        "<barrier> <bit> <compare> <concepts> <coroutine> <format> <latch> <numbers> <ranges> "
        "<semaphore> <source_location> <span> <stop_token> <syncstream>"
    ),
    "23": (
        "<expected> <flat_map> <flat_set> <generator> <print> <spanstream> <stacktrace> <stdfloat>"
    ),
}


def advice(kind: str, facts: Mapping[str, str]) -> str:
    if kind == "missing_header" and _is_too_new(facts["header"], facts["standard"]):
        kind = "later_standard"
    if kind == "initialised_from_itself" and not facts["assignment"]:
        facts = {**facts, "assignment": f"{facts['name']} = ..."}
    return _SENTENCES[kind].format_map(facts)


def _is_too_new(header: str, standard: str) -> bool:
    year = standard[-2:]
    return any(year < since and header in headers for since, headers in _HEADERS_SINCE.items())
