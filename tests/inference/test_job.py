"""Jobs take turns at Python. The tests look at order, and never at the clock."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from modstream.inference.job import Job, Line, current_job
from modstream.inference.pool import FairPool
from tools.kafka_client import PATIENCE, wait_until


def beside_another(line, first):
    """Runs `first(other_ran)` once a second job waits behind it. Gives its result, and whether that one ran."""
    other_ran = threading.Event()

    def leading():
        others.submit(Job(line=line).run, other_ran.set)
        wait_until(lambda: len(line._places) == 2 or other_ran.is_set(), "the other job to join the line")
        return first(other_ran)

    with ThreadPoolExecutor(1) as others:
        return Job(line=line).run(leading), other_ran.wait(PATIENCE)


def test_a_job_waits_for_the_one_before_it():
    assert beside_another(Line(2 * PATIENCE), lambda other_ran: other_ran.wait(0.05)) == (False, True)


def test_a_long_job_gives_way_between_its_steps():
    def stepping(other_ran):
        return wait_until(lambda: current_job().step() or other_ran.is_set(), "the other job's turn")

    assert beside_another(Line(2 * PATIENCE), stepping) == (True, True)


def test_a_job_gives_way_while_the_model_works():
    def scoring(other_ran):
        with FairPool(1).running(other_ran.wait, [PATIENCE]) as results:
            return results()

    assert beside_another(Line(2 * PATIENCE), scoring) == ([True], True)


def test_a_stuck_job_holds_nobody_up():
    line = Line()
    assert beside_another(line, lambda other_ran: other_ran.wait(PATIENCE)) == (True, True)
    assert not line._places


def test_a_job_that_fails_leaves_the_line():
    line = Line()
    with pytest.raises(ZeroDivisionError):
        Job(line=line).run(divmod, 1, 0)
    assert not line._places


def test_a_job_is_ending_once_as_its_last_batch_starts_and_not_between_two_models():
    events, pool = [], FairPool(1)
    job = Job(on_ending=lambda: events.append("ending"))

    def after_all_is_queued(batch):
        wait_until(lambda: job.has_queued_all, "the job to wait")
        events.append(batch)

    def scoring():
        with pool.running(events.append, ["small"]) as small:
            wait_until(lambda: events, "the first model's only batch")
            with pool.running(after_all_is_queued, ["first", "second", "last"]) as large:
                small(), large()

    job.run(scoring)
    assert events == ["small", "first", "second", "ending", "last"]


def test_a_job_whose_batches_all_started_before_it_waits_is_ending_then():
    events = []

    def scoring():
        with FairPool(1).running(events.append, ["only"]) as results:
            wait_until(lambda: events, "the batch")
            results()

    Job(on_ending=lambda: events.append("ending")).run(scoring)
    assert events == ["only", "ending"]
