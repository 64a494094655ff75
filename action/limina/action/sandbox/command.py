"""Running one command to its end, in bounded time and memory."""

import os
import selectors
import socket
import subprocess
import time
from contextlib import ExitStack
from dataclasses import replace

from limina.action.sandbox.channel import Channel, Launch, NotStarted, Report, starter_env
from limina.action.sandbox.collect import collect
from limina.action.sandbox.protocol import Job, Outcome
from limina.kb.errors import LiminaError, Refused

KEPT_BYTES = 2**20
GRACE_SECONDS = 5
POLL_SECONDS = 0.05
KILLED = 137


class Excerpt:
    """The first and the last `KEPT_BYTES` of a stream."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self.left_out = 0

    def add(self, chunk: bytes) -> None:
        space = KEPT_BYTES - len(self._head)
        self._head += chunk[:space]
        self._tail += chunk[space:]
        excess = max(0, len(self._tail) - KEPT_BYTES)
        del self._tail[:excess]
        self.left_out += excess

    def text(self) -> str:
        if not self.left_out:
            return (self._head + self._tail).decode(errors="replace")
        # Half a line could read as another number, or be half a secret that the redactor would miss.
        head = self._head[: self._head.rfind(b"\n") + 1] or self._head + b"\n"
        tail = self._tail[self._tail.find(b"\n") + 1 :] or self._tail
        gap = self.left_out + len(self._head) + len(self._tail) - len(head) - len(tail)
        return (head + f"[... {gap:,} bytes left out ...]\n".encode() + tail).decode(errors="replace")


def execute(launch: Launch, job: Job) -> Outcome:
    with ExitStack() as stack:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [*launch.starter, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=starter_env(),
                cwd="/",
                start_new_session=True,
            )
        stack.callback(_dismiss, process)
        channel = Channel(stack.enter_context(ours))
        try:
            checkout = stack.enter_context(channel.started(launch))
        except NotStarted:
            process.kill()
            reason = process.communicate()[1].decode(errors="replace").strip()
            raise LiminaError(f"The sandbox did not start: {reason}") from None
        outcome = _follow(process, channel, job)
        if job.collect and job.collect_to:
            try:
                collect(checkout, job.collect, job.collect_to, skip=job.room.extra)
            except Refused as refusal:
                stderr = f"{outcome.stderr}\nlimina: {refusal}\n"
                return replace(outcome, exit_code=outcome.exit_code or 1, stderr=stderr)
        return outcome


def _dismiss(process: subprocess.Popen[bytes]) -> None:
    with process:
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()


def _follow(process: subprocess.Popen[bytes], channel: Channel, job: Job) -> Outcome:
    assert process.stdout
    assert process.stderr
    stdout, stderr = Excerpt(), Excerpt()
    started = time.monotonic()
    timed_out = cancelled = False
    with selectors.DefaultSelector() as streams:
        streams.register(process.stdout, selectors.EVENT_READ, stdout)
        streams.register(process.stderr, selectors.EVENT_READ, stderr)
        while not (timed_out or cancelled) and _read(streams, process):
            timed_out = time.monotonic() - started > job.timeout
            cancelled = job.cancel is not None and job.cancel.is_set()
        channel.hang_up()
        deadline = time.monotonic() + GRACE_SECONDS
        while _read(streams, process):
            if time.monotonic() > deadline:
                process.kill()
                break
    report = channel.report() or Report(KILLED, time.monotonic() - started, 0)
    return Outcome(
        exit_code=(report.exit_code or KILLED) if timed_out or cancelled else report.exit_code,
        stdout=stdout.text(),
        stderr=stderr.text(),
        seconds=report.seconds,
        peak_mb=report.peak_mb,
        timed_out=timed_out,
        cancelled=cancelled,
        truncated=bool(stdout.left_out or stderr.left_out),
    )


def _read(streams: selectors.BaseSelector, process: subprocess.Popen[bytes]) -> bool:
    """Take in what has been printed, and say whether more may come."""
    if not streams.get_map():
        return False
    ready = streams.select(POLL_SECONDS)
    for key, _ in ready:
        if chunk := os.read(key.fd, 2**16):
            key.data.add(chunk)
        else:
            streams.unregister(key.fd)
    return bool(ready) or process.poll() is None
