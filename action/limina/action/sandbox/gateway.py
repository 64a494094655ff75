"""Carrying a sandbox's connections, in a thread of the supervisor."""

import asyncio
import socket
import tempfile
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

Handler = Callable[[StreamReader, StreamWriter], Awaitable[None]]

MOST_CONNECTIONS = 128
CHUNK_BYTES = 2**16
LONGEST_SOCKET_PATH = 100


@contextmanager
def short(path: Path) -> Iterator[Path]:
    """A name for `path` that fits in a Unix socket's address."""
    if len(bytes(path)) <= LONGEST_SOCKET_PATH:
        yield path
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "to").symlink_to(path.absolute().parent)
        yield Path(folder, "to", path.name)


async def pour(source: StreamReader, sink: StreamWriter) -> None:
    try:
        while chunk := await source.read(CHUNK_BYTES):
            sink.write(chunk)
            await sink.drain()
        sink.write_eof()
    except (OSError, NotImplementedError):  # TLS cannot close one direction only.
        sink.close()


async def splice(near: tuple[StreamReader, StreamWriter], far: tuple[StreamReader, StreamWriter]) -> None:
    with closing(far[1]):
        await asyncio.gather(pour(near[0], far[1]), pour(far[0], near[1]))


def to_socket(path: Path) -> Handler:
    async def forward(reader: StreamReader, writer: StreamWriter) -> None:
        with short(path) as name:
            far = await asyncio.open_unix_connection(name)
        await splice((reader, writer), far)

    return forward


def to_port(host: str, port: int) -> Handler:
    async def forward(reader: StreamReader, writer: StreamWriter) -> None:
        await splice((reader, writer), await asyncio.open_connection(host, port))

    return forward


async def _attend(connection: socket.socket, handler: Handler, places: asyncio.Semaphore) -> None:
    try:
        with connection, suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            reader, writer = await asyncio.open_connection(sock=connection)
            try:
                await handler(reader, writer)
                writer.close()
                await writer.wait_closed()
            finally:
                writer.transport.abort()
    finally:
        places.release()


async def _accept(listener: socket.socket, handler: Handler) -> None:
    listener.setblocking(False)
    places = asyncio.Semaphore(MOST_CONNECTIONS)
    running: set[asyncio.Task[None]] = set()
    while await places.acquire():
        try:
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
        except OSError:
            places.release()
            await asyncio.sleep(0.1)
            continue
        task = asyncio.create_task(_attend(connection, handler, places))
        running.add(task)
        task.add_done_callback(running.discard)


@contextmanager
def gateway(doors: Mapping[socket.socket, Handler]) -> Iterator[None]:
    """Give each listener's connections to its handler. Leaving drops those that are still open."""
    loop = asyncio.new_event_loop()
    leaving = asyncio.Event()

    async def serve() -> None:
        accepting = [asyncio.create_task(_accept(*door)) for door in doors.items()]
        await leaving.wait()
        tasks = {*accepting, *asyncio.all_tasks()} - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    thread = threading.Thread(target=lambda: loop.run_until_complete(serve()), daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(leaving.set)
        thread.join()
        loop.close()
