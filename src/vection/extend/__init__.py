"""The base classes and tensor operations for a model, loss or dataset reader of your own.

docs/extending.md shows how to use them.
"""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that a dataset reader does not wait for TensorFlow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
