"""Run the application under uvicorn, in one process or several."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from fieldsense.errors import UsageError
from fieldsense.service.logs import configure_logs, log
from fieldsense.service.settings import read_settings, variable_for

if TYPE_CHECKING:
    from fastapi import FastAPI

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Longer than a load balancer keeps an idle connection, so that it never reuses one that we are closing.
_KEEP_ALIVE_S = 75


def serve(flags: Mapping[str, Any]) -> None:
    # Workers are new processes, and find everything in the environment.
    os.environ.update({variable_for(name): str(value) for name, value in flags.items()})
    # Requests run side by side, so each keeps to one core. This must precede NumPy's import.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    settings = read_settings()
    configure_logs(settings.log_level)
    options: dict[str, Any] = {"log_config": None, "access_log": False, "server_header": False, "ws": "none"}
    options |= {"timeout_keep_alive": _KEEP_ALIVE_S, "proxy_headers": False, "workers": settings.workers}
    # uvicorn raises the signal again once it has drained, which would look like a crash.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
    with _listening(settings.host, settings.port) as listener:
        if settings.workers == 1:
            server = uvicorn.Server(uvicorn.Config(worker_app(), **options))
            _announce(listener)
            server.run([listener])
            return
        from fieldsense.service.registry import Registry

        # Fail here, once and clearly, and not in every worker.
        Registry.opened(settings)
        with TemporaryDirectory(prefix="fieldsense-metrics-") as shared:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
            _announce(listener)
            Multiprocess(
                uvicorn.Config(f"{__name__}:worker_app", factory=True, **options), sockets=[listener]
            ).run()


def worker_app() -> "FastAPI":
    from fieldsense.service.app import create_app

    settings = read_settings()
    configure_logs(settings.log_level)
    return create_app(settings)


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UsageError(f"cannot listen on {host} port {port}: {error.strerror}") from None


def _announce(listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    log(logging.INFO, "serving", url=f"http://{f'[{host}]' if ':' in host else host}:{port}")
