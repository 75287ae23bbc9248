"""Each function wastes in one way. The comment on a line is the kind that it must be ranked as."""

from cuda.bindings import driver


class Box:
    pass


def imports():
    from os import path  # import

    return path


def makes_a_class():
    class Holder:  # class
        pass

    return Holder


def makes_a_function(value=1):
    def inner():  # function
        return value

    return inner


def catches():
    try:
        raise KeyError("missing")  # exception
    except KeyError:
        return 0


def drops_an_object():  # object
    box = Box()
    del box


def asks_twice():  # driver
    driver.cuCtxGetCurrent()
    driver.cuCtxGetCurrent()


def called_from_c():  # python
    return 1


def sorts():  # other
    return sorted(range(100), reverse=True)
