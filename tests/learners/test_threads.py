import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fieldsense.learners import threads


def most_threads():
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.mark.parametrize(
    ("allowed", "quota", "free", "taken"),
    [(2, 2, True, 2), (2, 2, False, 1), (2, 1, True, 1), (1, 2, True, 1)],
)
def test_more_threads_are_taken_only_if_allowed_and_free(monkeypatch, allowed, quota, free, taken):
    monkeypatch.setattr(threads, "_are_free", lambda count: free)
    monkeypatch.setattr(threads, "_cores", lambda: quota)
    with threadpool_limits(allowed):
        with threads.one_thread(), threads.one_thread():
            assert most_threads() == 1
            with threads.spare_cores():
                assert most_threads() == taken
            assert most_threads() == 1
        assert most_threads() == allowed


def test_more_cores_than_the_machine_has_are_never_free(monkeypatch):
    monkeypatch.setattr(threads, "_finding", (True, 0.0))
    assert not threads._are_free(2 * threads._cores())
