"""A command can fail in two ways, and each has its own exit status."""


class InputError(Exception):
    """An argument or an input file is not valid. A command exits with status 2.

    The message says what is wrong.

    Example:
        >>> try:
        ...     fwguide.load("no-such-topic")
        ... except fwguide.InputError as error:
        ...     print(error)
        there is no topic 'no-such-topic'; `fwguide list` shows the topics
    """


class ExampleError(Exception):
    """An example or a check failed, or the site did not build. A command exits with status 1.

    The message says what failed.

    Example:
        >>> try:
        ...     topic = fwguide.load("linear")
        ... except fwguide.ExampleError as error:
        ...     print(error)
    """
