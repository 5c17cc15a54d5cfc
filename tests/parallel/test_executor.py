"""The pool's handling of messages, deaths and deadlines, with executors that have no process."""

import math
import time

from rofw.parallel.executor import Executor, ExecutorDied, ExecutorPool, RequestFinished


class StubExecutor(Executor):
    is_closed = False

    def handle_message(self, message):
        if isinstance(message, RequestFinished):
            self.deadline = math.inf
        return super().handle_message(message)

    def close(self):
        self.is_closed = True


def test_death_closes_executor_and_is_its_last_message():
    pool, death = ExecutorPool(), ExecutorDied("crash")
    dead, live = StubExecutor(pool), StubExecutor(pool)
    for message in ("early", death, "late", ExecutorDied("duplicate")):
        dead.post_message(message)
    live.post_message("other")
    assert list(pool.receive_messages(60)) == [(dead, "early"), (dead, death), (live, "other")]
    assert pool.executors == [live] and dead.is_closed and not live.is_closed


def test_deadline_expires_only_if_request_is_unfinished():
    pool = ExecutorPool()
    finished, hung = StubExecutor(pool), StubExecutor(pool)
    for executor in pool.executors:
        executor.submit_request("request")
        executor.deadline = time.monotonic() - 1
    finished.post_message(RequestFinished())
    messages = dict(pool.receive_messages(60))
    assert messages[finished] == RequestFinished() and messages[hung].is_timeout
    assert pool.executors == [finished] and not finished.is_busy and hung.is_closed
