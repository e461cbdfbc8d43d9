"""Clips shared out among this computer's cores or a Dask cluster's workers. Outcomes come as they finish."""

from collections.abc import Generator

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from tracker.archive.clips import Clip
from tracker.archive.job import Job, Outcome
from tracker.errors import HaartrackError

_CONNECT_TIMEOUT_S = 10
_CRASHED = "{}: its worker crashed or ran out of memory"


def on_cores(job: Job, clips: list[Clip], workers: int | None) -> Generator[Outcome, None, None]:
    cores = joblib.cpu_count()
    workers = max(1, min(workers or cores, len(clips)))
    waiting = dict.fromkeys(clips)
    alone = False
    while waiting:
        # A crash takes the whole pool down. The oldest clip then runs alone, to find the one at fault.
        batch = [next(iter(waiting))] if alone else list(waiting)
        pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        try:
            for outcome in pool(joblib.delayed(job.run)(clip, max(1, cores // workers)) for clip in batch):
                del waiting[outcome.clip]
                yield outcome
            alone = False
        except TerminatedWorkerError:
            if alone:
                del waiting[batch[0]]
                yield Outcome(batch[0], "failed", note=_CRASHED.format(batch[0].path))
            alone = not alone


def on_cluster(job: Job, clips: list[Clip], address: str) -> Generator[Outcome, None, None]:
    """Workers must see the clips and the output folder at the same paths. Dask reruns a lost one's clips."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise HaartrackError("--scheduler needs the cluster extra: install haartrack[cluster]") from error
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HaartrackError(f"{address}: no Dask scheduler answers there") from error
    with client:
        futures = {client.submit(job.run, clip, 1, pure=False): clip for clip in clips}
        for future in as_completed(futures, loop=client.loop):
            clip = futures.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                yield Outcome(clip, "failed", note=_CRASHED.format(clip.path))
            except Exception as error:  # the scheduler has gone, or a worker lacks haartrack
                yield Outcome(clip, "failed", note=f"{clip.path}: {error!r}")
