import threading
import weakref

import numpy as np
import pytest

from hub.web import jobs
from loaders import PhytosegError


@pytest.fixture
def busy():
    """A queue whose running job reports progress until it is released."""
    queue, started, release = jobs.Queue("test"), threading.Event(), threading.Event()

    def work(progress):
        progress(1, 4)
        started.set()
        while not release.wait(0.01):
            progress(1, 4)
        return "first"

    job = queue.submit(work)
    assert started.wait(60)
    yield queue, job, release
    release.set()


def ended(job):
    assert job.finished.wait(60)
    return job


def test_jobs_wait_their_turn(busy):
    queue, first, release = busy
    order = []
    later = [queue.submit(lambda _, number=number: order.append(number)) for number in range(3)]
    assert [queue.ahead_of(job) for job in (first, *later)] == [0, 1, 2, 3]
    assert (first.fraction, order) == (0.25, [])
    release.set()
    ended(later[-1])
    assert (first.value, order) == ("first", [0, 1, 2])


def test_cancelling_stops_a_running_job_and_skips_a_waiting_one(busy):
    queue, first, _ = busy
    skipped, last = queue.submit(lambda _: "ran"), queue.submit(lambda _: "last")
    queue.cancel(skipped)
    assert skipped.finished.is_set() and queue.ahead_of(last) == 1
    queue.cancel(first)
    assert [ended(job).value for job in (first, skipped, last)] == [None, None, "last"]
    queue.cancel(last)
    assert [job.cancelled for job in (first, skipped, last)] == [True, True, False]


def test_a_full_queue_refuses(busy):
    queue, *_ = busy
    for _ in range(jobs.MAX_WAITING):
        queue.submit(lambda _: None)
    with pytest.raises(PhytosegError, match="waiting already"):
        queue.submit(lambda _: None)


@pytest.mark.parametrize(
    ("error", "shown"),
    [(PhytosegError("No points."), "No points."), (MemoryError(), "out of memory"), (KeyError("/srv/lab"), "log")],
)
def test_a_failure_costs_only_its_job(error, shown):
    def fail(progress):
        raise error

    queue = jobs.Queue("test")
    failed, after = queue.submit(fail), queue.submit(lambda _: 1)
    assert ended(after).value == 1
    assert shown in failed.error and "/srv" not in failed.error


def test_a_finished_job_lets_go_of_its_input():
    upload = np.zeros(8)
    held = weakref.ref(upload)
    job = jobs.Job(lambda _, upload=upload: len(upload))
    del upload
    job.run()
    assert job.value == 8 and held() is None
