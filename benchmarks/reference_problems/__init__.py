"""Problems as users write them, each with an optimum that was found without rofw.

Every third case of each module is held out: no default may be chosen by looking at it.
"""
