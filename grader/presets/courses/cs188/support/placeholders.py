"""Gives a stand-in module an empty class for any name, such as one imported for a type hint."""


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return type(name, (), {})
