"""Timings beside the peers (`speed`) and simulations of statistical quality (`studies`)."""

import os

# As in a worker. This has to precede the first import of NumPy, and R inherits it.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
