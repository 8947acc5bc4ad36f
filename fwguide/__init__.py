"""Load the results of the guide's examples, and show them as tables and charts in a notebook."""

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported when it is first used.
# An example's process loads this package too, and it must not find a numerical library already
# imported that plain `python` would not have imported.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
