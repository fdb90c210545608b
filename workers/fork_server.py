"""The process that forks the local pool's workers, which the API, having threads, must not do."""

from multiprocessing import forkserver

_NEEDED_BY_MOST = ["workers.worker", "engine.core.kernels", "scipy.linalg"]


def start_fork_server(*, warm: bool) -> None:
    """Call this before importing the API, and the two load side by side.

    `warm` workers have every method loaded before they take a job.
    """
    forkserver.set_forkserver_preload(["workers.warm"] if warm else _NEEDED_BY_MOST)
    forkserver.ensure_running()
