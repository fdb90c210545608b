"""Importing this loads the whole engine, so that the processes forked afterwards start ready."""

import gc

from engine.catalog import load_package, packages


def _load() -> None:
    import pyarrow as pa

    import workers.worker  # noqa: F401

    pa.set_cpu_count(1)
    pa.array([0])  # its first conversion imports pandas, where that is installed
    for package in packages():
        load_package(package)


gc.disable()  # importing leaves little to collect
_load()
gc.freeze()  # keeps the collector from walking, and so copying, what the forks share
gc.enable()
