"""Forwarding a worker's log records and warnings to the process that the user configured."""

import contextlib
import logging
import os
import pickle
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TextIO

ClassName = tuple[str, str]  # a module and a name

_MAX_DATAGRAM_BYTES = 2**20


class ForwardedOutput(NamedTuple):
    """A log record or a warning. It stays pickled while it passes through a Dask cluster."""

    payload: bytes

    def emit_output(self, quiet: bool = False) -> None:
        """Pass the output to this process's handlers. If `quiet`, skip terminal handlers."""
        try:
            function, *arguments = pickle.loads(self.payload)
            function(*arguments, quiet)
        except Exception:  # as in `logging`, a broken handler does not end the program
            traceback.print_exc()


def _emit_record(logger_name: str, attributes: dict[str, object], quiet: bool) -> None:
    record = logging.makeLogRecord(attributes)
    if not logging.getLogger(record.name).filter(record):
        return
    for handler in logging.getLogger(logger_name).handlers:
        is_terminal = getattr(handler, "stream", handler) in (sys.__stdout__, sys.__stderr__)
        if record.levelno >= handler.level and not (quiet and is_terminal):
            handler.handle(record)


def _emit_warning(text: str, names: list[ClassName], filename: str, line: int, quiet: bool) -> None:
    categories = _find_warning_categories()
    category = next((categories[name] for name in names if name in categories), Warning)
    if not quiet:
        # A subclass's constructor may take other arguments than the message.
        warnings.showwarning(category.__new__(category, text), category, filename, line)


def _get_class_name(cls: type) -> ClassName:
    return cls.__module__, cls.__name__  # cloudpickle drops a class's qualified name


class _MatchByName(type):
    """A metaclass for proxy warning categories, which match by name and so need no import."""

    def __subclasscheck__(cls, subclass: type) -> bool:
        return _get_class_name(cls) in map(_get_class_name, subclass.__mro__)


def _find_warning_categories() -> dict[ClassName, type[Warning]]:
    categories = [Warning]
    for category in categories:
        categories += category.__subclasses__()
    return {_get_class_name(cls): cls for cls in categories if not isinstance(cls, _MatchByName)}


class _LoggerSettings(NamedTuple):
    level: int
    propagate: bool
    disabled: bool
    handler_level: int | None  # the lowest level of its handlers, if it has any


class OutputSettings(NamedTuple):
    """A process's logging configuration and warning filters, in a form that can be pickled."""

    loggers: dict[str, _LoggerSettings]
    disabled_level: int
    warning_filters: list[tuple[Any, ...]]

    @classmethod
    def capture_current(cls) -> "OutputSettings":
        loggers = {
            logger.name: _LoggerSettings(
                logger.level,
                logger.propagate,
                logger.disabled,
                min((handler.level for handler in logger.handlers), default=None),
            )
            for logger in [logging.root, *logging.root.manager.loggerDict.values()]
            if isinstance(logger, logging.Logger)
        }
        filters: list[Any] = list(warnings.filters)
        named_filters = [
            (action, message, _get_class_name(category), module, line)
            for action, message, categories, module, line in filters
            for category in (categories if isinstance(categories, tuple) else [categories])
        ]
        return cls(loggers, logging.root.manager.disable, named_filters)

    def configure_logging(self) -> None:
        """Apply the logging configuration in a worker, replacing handlers that imports added."""
        for name, settings in self.loggers.items():
            logger = logging.getLogger(name)
            logger.level, logger.propagate, logger.disabled, handler_level = settings
            if handler_level is not None:
                logger.handlers = [_ForwardingHandler(name, handler_level)]
        logging.disable(self.disabled_level)  # which also clears the loggers' cached levels

    def configure_warnings(self) -> None:
        """Install the warning filters in a worker, and forward its warnings to the parent."""
        categories = _find_warning_categories()
        filters = [
            (action, message, categories.get(name) or _create_category(*name), module, line)
            for action, message, name, module, line in self.warning_filters
        ]
        warnings.resetwarnings()
        warnings.filters.extend(filters)  # type: ignore[attr-defined]
        warnings.showwarning = _forward_warning


def _create_category(module: str, name: str) -> type:
    """Create a proxy for the warning category `module.name`, which has not been imported."""
    return _MatchByName(name, (Warning,), {"__module__": module})


def _make_picklable(value: object) -> object:
    try:
        pickle.dumps(value)
    except Exception:
        return str(value)
    return value


class _ForwardingHandler(logging.Handler):
    """Forwards records to the handlers that the logger `logger_name` has in the parent."""

    def __init__(self, logger_name: str, level: int) -> None:
        super().__init__(level)
        self._logger_name = logger_name

    def emit(self, record: logging.LogRecord) -> None:
        try:
            logging.Formatter().format(record)  # sets `message` and `exc_text`
            attributes = {**vars(record), "msg": record.message, "args": None, "exc_info": None}
            attributes = {name: _make_picklable(value) for name, value in attributes.items()}
            output_channel.send_call(_emit_record, self._logger_name, attributes)
        except Exception:
            self.handleError(record)


def _forward_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: TextIO | None = None,
    line: str | None = None,
) -> None:
    names = [_get_class_name(base) for base in category.__mro__]
    with contextlib.suppress(OSError):  # as `warnings.showwarning` does
        output_channel.send_call(_emit_warning, str(message), names, filename, lineno)


class _OutputChannel:
    """Carries output from a worker, and from the processes that it forks, to its parent.

    Forked processes send datagrams to the worker, which relays them. On a shared pipe, a child
    that is terminated in the middle of a message would corrupt all later ones.
    """

    def __init__(self) -> None:
        self._relay_lock = threading.Lock()
        self._sockets: tuple[socket.socket, socket.socket] | None = None

    def connect_parent(self, send_to_parent: Callable[[ForwardedOutput], None]) -> None:
        self._send_to_parent, self._worker_pid = send_to_parent, os.getpid()
        if sys.platform != "win32":
            os.register_at_fork(before=self._start_relay)

    def send_call(self, *call: object) -> None:
        """Send `call`, a function and its arguments, to be executed in the parent process."""
        if self._sockets and os.getpid() != self._worker_pid:
            self._sockets[1].send(pickle.dumps(call))
        else:
            self._send_to_parent(ForwardedOutput(pickle.dumps(call)))

    def flush(self) -> None:
        """Relay the datagrams that forked processes have sent so far."""
        if self._sockets:
            with self._relay_lock:
                for payload in self._read_datagrams(self._sockets[0]):
                    self._send_to_parent(ForwardedOutput(payload))

    @staticmethod
    def _read_datagrams(receiver: socket.socket) -> Iterator[bytes]:
        with contextlib.suppress(BlockingIOError):
            while True:
                yield receiver.recv(_MAX_DATAGRAM_BYTES, socket.MSG_DONTWAIT)

    def _start_relay(self) -> None:
        if self._sockets:
            return
        with self._relay_lock:
            if not self._sockets:  # another thread may be forking too
                self._sockets = socket.socketpair(type=socket.SOCK_DGRAM)
                for endpoint in self._sockets:
                    endpoint.setblocking(True)  # whatever default timeout the user has set
                    endpoint.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _MAX_DATAGRAM_BYTES)
                    endpoint.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _MAX_DATAGRAM_BYTES)
                threading.Thread(
                    target=self._relay_datagrams, args=self._sockets[:1], daemon=True
                ).start()

    def _relay_datagrams(self, receiver: socket.socket) -> None:
        while receiver.recv(1, socket.MSG_PEEK):
            self.flush()


output_channel = _OutputChannel()
