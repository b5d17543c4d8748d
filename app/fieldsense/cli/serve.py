"""Serve models over HTTP."""

from argparse import ArgumentParser, Namespace

_FLAGS = ("models", "with_shipped", "workspace", "host", "port", "workers")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--models", metavar="DIR", help="a folder of model files (default: the shipped ones)")
    parser.add_argument("--with-shipped", action="store_true", default=None, help="serve those beside DIR's")
    parser.add_argument("--workspace", metavar="DIR", help="for projects (default: in your data folder)")
    parser.add_argument("--host", help="default: 127.0.0.1")
    parser.add_argument("--port", type=int, help="default: 8000")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: 1)")


def run(arguments: Namespace) -> None:
    from fieldsense.service.server import serve

    serve({flag: value for flag in _FLAGS if (value := getattr(arguments, flag)) is not None})
