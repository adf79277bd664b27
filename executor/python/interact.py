"""``livecxx::interact``, on ipywidgets. <livecxx/widgets.hpp> has the same layouts."""

import ctypes
import enum
from collections.abc import Callable
from ctypes import POINTER, c_double, c_size_t, c_uint64, c_void_p

import ipywidgets
from IPython.display import clear_output, display

from livecxx.executor import messages as m
from livecxx.executor.python.link import Link

# Calls a function of a cell, and gives the report of its exception if it throws one.
Call = Callable[[int, int, int], bytes]


class _Kind(enum.IntEnum):
    WHOLE_SLIDER, REAL_SLIDER, CHECKBOX, CHOICE, TEXT = range(5)


class _Text(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))

    def __str__(self) -> str:
        return ctypes.string_at(self.data, self.size).decode(errors="replace") if self.size else ""


class _Control(ctypes.Structure):
    _fields_ = (
        ("kind", c_uint64),
        ("label", _Text),
        ("content", _Text),
        *((name, c_double) for name in ("value", "low", "high", "step")),
    )


class _Setting(ctypes.Structure):
    _fields_ = (("number", c_double), ("data", ctypes.c_char_p), ("size", c_size_t))


class _Request(ctypes.Structure):
    _fields_ = (
        ("call", c_void_p),
        ("closure", c_void_p),
        ("controls", POINTER(_Control)),
        ("count", c_size_t),
    )


def interact(address: int, link: Link, call: Call) -> None:
    request = _Request.from_address(address)
    function, closure = request.call, request.closure
    controls = [_widget(control) for control in request.controls[: request.count]]
    output = ipywidgets.Output()

    def redraw(_change: object = None) -> None:
        settings = (_Setting * len(controls))(*(_setting(each.value) for each in controls))
        with output:
            clear_output(wait=True)
            link.ask(m.Returning(call(function, closure, ctypes.addressof(settings))))

    for control in controls:
        control.observe(redraw, "value")
    link.ask(m.Returning())  # A figure that the cell has begun is not the function's.
    display(ipywidgets.VBox([*controls, output]))
    redraw()


def _widget(control: _Control) -> ipywidgets.ValueWidget:
    common = {"description": str(control.label), "style": {"description_width": "initial"}}
    limits = {"min": control.low, "max": control.high, "step": control.step}
    match _Kind(control.kind):
        case _Kind.WHOLE_SLIDER:
            whole = {name: int(number) for name, number in limits.items()}
            return ipywidgets.IntSlider(int(control.value), **whole, **common)
        case _Kind.REAL_SLIDER:
            return ipywidgets.FloatSlider(control.value, readout_format=".4g", **limits, **common)
        case _Kind.CHECKBOX:
            return ipywidgets.Checkbox(bool(control.value), **common)
        case _Kind.CHOICE:
            names = str(control.content).split("\0")[:-1]
            return ipywidgets.Dropdown(options=[(n, i) for i, n in enumerate(names)], **common)
        case _Kind.TEXT:
            return ipywidgets.Text(str(control.content), **common)


def _setting(value: float | str) -> _Setting:
    if isinstance(value, str):
        text = value.encode(errors="replace")
        return _Setting(0, text, len(text))
    return _Setting(value)
