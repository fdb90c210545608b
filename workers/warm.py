"""Importing this loads the whole engine, so that the processes forked afterwards start ready."""

import gc

import pyarrow as pa

import workers.worker  # noqa: F401
from engine.catalog import load_package, packages

pa.set_cpu_count(1)
pa.array([0])  # its first conversion imports pandas, where that is installed
for package in packages():
    load_package(package)
# Keeps the collector from walking, and so copying, what the forks share.
gc.freeze()
