"""A Dask cluster on this machine's loopback."""

from distributed import LocalCluster


def start(**env):
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_port=0, env=env, **quiet)
