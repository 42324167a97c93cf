"""One scenario a file. The first line of its docstring is its help; `run(lab)` measures and prints.

A scenario raises AssertionError when what arrived is not what was sent.
"""
