"""C++ cells for Jupyter. In IPython, ``%load_ext livecxx`` gives ``%%cpp`` and ``cxx``."""


def load_ipython_extension(ipython):
    from livecxx.kernel.jupyter import extension

    extension.load(ipython)


def unload_ipython_extension(ipython):
    from livecxx.kernel.jupyter import extension

    extension.unload(ipython)
