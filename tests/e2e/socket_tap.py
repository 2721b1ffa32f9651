"""Stands in for a daemon's Unix socket, passes everything on, and lets a test lose or add what it likes."""

import contextlib
import socket
import threading
from collections.abc import Callable
from pathlib import Path

# Is given what has arrived, and returns what to pass on; None closes the connection.
Filter = Callable[[bytes], bytes | None]


def unchanged(data: bytes) -> bytes:
    return data


class SocketTap:
    def __init__(self, path: Path, to_server: Filter = unchanged, to_client: Filter = unchanged) -> None:
        self.path, self.real = path, path.with_name("tapped")
        self.to_server, self.to_client = to_server, to_client
        self.listener = socket.socket(socket.AF_UNIX)
        self.sockets: list[socket.socket] = []
        self.threads: list[threading.Thread] = []

    def __enter__(self) -> "SocketTap":
        self.path.rename(self.real)
        self.listener.bind(str(self.path))
        self.listener.listen()
        self.spawn(self.accept)
        return self

    def __exit__(self, *_: object) -> None:
        self.real.replace(self.path)
        self.listener.shutdown(socket.SHUT_RDWR)
        self.threads[0].join()
        self.hang_up(*self.sockets)
        for thread in self.threads:
            thread.join()
        for each in self.listener, *self.sockets:
            each.close()

    def inject(self, data: bytes) -> None:
        """Sends to the server on the latest connection."""
        self.sockets[-1].sendall(data)

    def spawn(self, task: Callable[..., None], *arguments: object) -> None:
        self.threads.append(threading.Thread(target=task, args=arguments))
        self.threads[-1].start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.socket(socket.AF_UNIX)
                self.sockets += [client, server]
                server.connect(str(self.real))
                self.spawn(self.carry, client, server, self.to_server)
                self.spawn(self.carry, server, client, self.to_client)

    def carry(self, source: socket.socket, target: socket.socket, change: Filter) -> None:
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 20)) and (passed := change(data)) is not None:
                target.sendall(passed)
        self.hang_up(source, target)

    @staticmethod
    def hang_up(*sockets: socket.socket) -> None:
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
