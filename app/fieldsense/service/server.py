"""Run the application under uvicorn, in one process or several."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Mapping
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from fieldsense.errors import UsageError
from fieldsense.service.connections import BoundedProtocol, connection_limit
from fieldsense.service.logs import configure_logs, keep_standard_error_for_logs, log
from fieldsense.service.settings import Settings, is_loopback, read_settings, variable_for

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_OPTIONS: dict[str, Any] = {
    "ws": "none",
    "log_config": None,
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    # Longer than a load balancer keeps an idle connection, so that it never reuses one that we are closing.
    "timeout_keep_alive": 75,
    # Time for the scans in flight, after which a client that never reads its reply holds nothing up.
    "timeout_graceful_shutdown": 600,
    # On a crowded machine, a worker can take longer to start than the default allows.
    "timeout_worker_healthcheck": 10,
}
# The event loop waits this long for each busy thread, several times a request. The default is 5 ms.
_SWITCH_INTERVAL_S = 0.001


def serve(flags: Mapping[str, Any]) -> None:
    """Serve until SIGTERM or Ctrl-C. `flags` are settings by name, and win over the environment."""
    # Workers are new processes, and find everything in the environment.
    os.environ.update({variable_for(name): str(value) for name, value in flags.items()})
    # Requests run side by side, so each keeps to one core. This must precede NumPy's import.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    settings = read_settings()
    configure_logs(settings.log_level)
    # uvicorn raises the signal again once it has drained, which would look like a crash.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
    with _listening(settings.host, settings.port) as listener:
        if settings.workers > 1:
            _serve_with_workers(settings, listener)
            return
        from fieldsense.service.app import create_app

        config = uvicorn.Config(_tuned_for_serving(create_app(settings)), **_options(settings))
        _announce(listener, settings)
        uvicorn.Server(config).run([listener])


def worker_app() -> ASGIApp:
    from fieldsense.service.app import create_app
    from fieldsense.service.registry import Registry

    settings = read_settings()
    configure_logs(settings.log_level)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    # One that replaces a dead worker starts even if the folder is empty by now, and waits for models.
    return _tuned_for_serving(create_app(settings, Registry(settings)))


def _serve_with_workers(settings: Settings, listener: socket.socket) -> None:
    from fieldsense.service.registry import Registry

    # Fail here, once and clearly, and not in every worker.
    Registry.opened(settings)
    try:
        shared = TemporaryDirectory(prefix="fieldsense-metrics-")
    except OSError:
        raise UsageError("several workers need a temporary folder that can be written: set TMPDIR") from None
    with shared:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared.name
        _announce(listener, settings)
        config = uvicorn.Config(f"{__name__}:worker_app", factory=True, **_options(settings))
        _Supervisor(config, sockets=[listener]).run()


def _options(settings: Settings) -> dict[str, Any]:
    protocol = partial(BoundedProtocol, limit=connection_limit(settings))
    return {**_OPTIONS, "http": protocol, "workers": settings.workers}


def _tuned_for_serving(app: ASGIApp) -> ASGIApp:
    """Set this process up for serving, now that nothing is left that could stop the start."""
    keep_standard_error_for_logs()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    # A full collection would walk all that is imported, while every request waits.
    gc.freeze()
    return app


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except OSError as error:
        raise UsageError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Connections inherit it. Without uvloop, each reply's body would wait 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(listener: socket.socket, settings: Settings) -> None:
    host, port = listener.getsockname()[:2]
    log(logging.INFO, "serving", url=f"http://{f'[{host}]' if ':' in host else host}:{port}")
    if settings.api_key is None and not is_loopback(host):
        log(logging.WARNING, "anyone who can reach this address can use the service; set FIELDSENSE_API_KEY")


class _Supervisor(Multiprocess):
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


def _end_with_supervisor() -> None:
    """If it is killed outright, its workers would otherwise hold the port for ever."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
