"""Clips shared out among this computer's cores or a Dask cluster's workers. Outcomes come as they finish."""

import _thread
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from tracker.archive.clip import Clip
from tracker.archive.job import Job, Outcome, failure, tidy_after_kill
from tracker.errors import HaartrackError

_CONNECT_TIMEOUT_S = 10
_TIDYING_S = 3  # what an orphan gets to clear its files away, in case it is stuck in a decoder


def on_cores(job: Job, clips: list[Clip], workers: int | None) -> Generator[Outcome]:
    """Even one clip gets a process, so that a crash costs only that clip.

    The standard pools won't do: one crash fails all of their tasks, and their workers outlive a kill.
    """
    if not clips:
        return
    from joblib import cpu_count  # heeds a container's share

    cores, waiting = cpu_count(), deque(clips)
    workers = min(workers or cores, len(clips))
    busy: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                busy.append(_Worker(job, max(1, cores // workers), waiting.popleft()))
            ready = wait([worker.pipe for worker in busy])
            worker = next(worker for worker in busy if worker.pipe in ready)
            try:
                outcome = worker.pipe.recv()
            except EOFError, OSError:
                busy.remove(worker)
                worker.kill()
                yield _crashed(worker.clip)
                continue
            if waiting:
                worker.give(waiting.popleft())
            else:
                busy.remove(worker)
                worker.kill()
            yield outcome
    finally:
        for worker in busy:
            worker.kill()
        for worker in busy:
            tidy_after_kill(worker.clip)


def _crashed(clip: Clip) -> Outcome:
    tidy_after_kill(clip)
    return failure(clip, f"{clip.path}: its worker crashed or ran out of memory")


class _Worker:
    def __init__(self, job: Job, threads: int, clip: Clip) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(job, threads, theirs), daemon=True)
        # Ctrl-C reaches the whole process group, and is the parent's to act on. A child inherits this.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        theirs.close()
        self.give(clip)

    def give(self, clip: Clip) -> None:
        self.clip = clip
        with suppress(OSError):  # a dead worker shows when its answer is read
            self.pipe.send(clip)

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _work(job: Job, threads: int, pipe: Connection) -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(threads)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(job.run(pipe.recv(), threads))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _thread.interrupt_main(signal.SIGTERM)
        time.sleep(_TIDYING_S)
        os._exit(1)


def on_cluster(job: Job, clips: list[Clip], address: str) -> Generator[Outcome]:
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
                yield _crashed(clip)
            except Exception as error:  # the scheduler has gone, or a worker lacks haartrack
                yield failure(clip, f"{clip.path}: {error!r}")
