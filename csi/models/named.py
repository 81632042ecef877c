"""Building the class that a config names as package.module:Class: an encoder, an objective or an augmentation."""

import inspect
from numbers import Real
from typing import Any

from torch import nn

from csi.errors import CsiError
from csi.settings import imported


def build_module(role: str, reference: str, args: dict[str, Any] | None, **offered: Any) -> nn.Module:
    """It gets the config's `args`, and those of the `offered` values that its constructor has a parameter for."""
    try:
        kind = imported(reference)
    except (ImportError, AttributeError, ValueError) as error:
        mend = "Check its name, and put its module and those that it imports on PYTHONPATH."
        raise CsiError(f"The {role} {reference} cannot be imported ({error}). {mend}") from error
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise CsiError(f"The {role} {reference} must be a subclass of torch.nn.Module.")
    has_constructor = kind.__init__ is not nn.Module.__init__  # that one only seems to take any arguments
    signature = inspect.signature(kind) if has_constructor else inspect.Signature()
    given = {name: value for name, value in offered.items() if name in signature.parameters} | (args or {})
    try:
        signature.bind(**given)
    except TypeError as error:
        takes = ", ".join(name for name in signature.parameters if name not in offered) or "none"
        raise CsiError(f"The {role} {reference} does not fit its {role}_args: {error}. It takes: {takes}.") from None
    return kind(**given)


def stated(module: nn.Module, name: str, default: Any = None) -> Any:
    """The number or switch that a class states by an optional attribute. A layer or method of that name is its own."""
    value = getattr(module, name, None)
    return value if isinstance(value, Real) else default
