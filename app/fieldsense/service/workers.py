"""Several worker processes on one socket."""

import multiprocessing
import os
import signal
import threading

from uvicorn.supervisors import Multiprocess


class Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        from prometheus_client.multiprocess import mark_process_dead

        before = {process.pid for process in self.processes}
        super().keep_subprocess_alive()
        # A dead worker's counts stay in the sums, but its jobs are no longer queued.
        for pid in before - {process.pid for process in self.processes}:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]

    def terminate_all(self) -> None:
        super().terminate_all()
        # Or new clients would connect, and wait for workers that accept nobody any more.
        for listener in self.sockets:
            listener.close()


def end_with_supervisor() -> None:
    """If it is killed outright, its workers would otherwise hold the port for ever."""

    def wait() -> None:
        if supervisor := multiprocessing.parent_process():
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
