"""The first process of a sandbox. It starts one command, times it, and ends all that it started.

It runs as a script, before every measured command, so it imports only modules written in C: `os` and
`ctypes` would add a third to its start. Its one argument is the socket to the supervisor, whose end of the
talk is `channel.py`.
"""

# ruff: noqa: PTH123, SIM105
import _ctypes
import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix as os
import resource
import select
import sys
import time

MOST_PROCESSES = 2048
MOST_THREADS = 16384
WATCH_SECONDS = 0.1
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 1, 4, 36
KEYCTL_CALLS, KEYCTL_JOIN_SESSION_KEYRING = {"x86_64": 250, "aarch64": 219, "riscv64": 219}, 1
RSS_BYTES = 1 if sys.platform == "darwin" else 1024
CONFINED = os.getpid() == 1
CHILDREN = f"/proc/self/task/{os.getpid()}/children"


def read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def call(function: str, *arguments: int | None) -> int:
    return _ctypes.call_function(_ctypes.dlsym(_ctypes.dlopen(None), function), arguments)  # type: ignore


def guard_self() -> None:
    if CONFINED:
        # When memory runs out, the kernel ends what is in here before it ends the supervisor.
        with open("/proc/self/oom_score_adj", "wb") as adjustment:
            adjustment.write(b"1000")
        # The command has our user id: this keeps it out of our memory and our socket.
        if call("prctl", PR_SET_DUMPABLE, 0, 0, 0, 0):
            sys.exit("The sandbox could not protect its first process.")
        call("prctl", PR_SET_PDEATHSIG, _signal.SIGKILL, 0, 0, 0)
        # No namespace hides the login's kernel keyring, where Kerberos and some credential helpers keep keys.
        if keyctl := KEYCTL_CALLS.get(os.uname().machine):
            call("syscall", keyctl, KEYCTL_JOIN_SESSION_KEYRING, None)
    elif os.access(CHILDREN, os.F_OK):
        call("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def hand_over(channel: _socket.socket, checkout: str, ports: list[int]) -> None:
    """Give the supervisor the checkout as it looks from here, and listeners on this network."""
    handles = [os.open(checkout, os.O_RDONLY)]
    for port in ports:
        listener = _socket.socket()
        listener.bind(("127.0.0.1", port))
        listener.listen(512)
        handles.append(listener.detach())
    packed = b"".join(handle.to_bytes(4, sys.byteorder) for handle in handles)
    channel.sendmsg([b"+"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
    for handle in handles:
        os.close(handle)


def start(argv: list[str], env: dict[str, str], checkout: str) -> int:
    # A spawned child would count all of our memory as its own peak. A forked one counts a few megabytes.
    if child := os.fork():
        return child
    try:
        os.setsid()
        os.chdir(checkout)
        for ignored in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(ignored, _signal.SIG_DFL)
        os.execve(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(2, f"limina: cannot start {argv[0]}: {error}\n".encode())
    finally:
        os._exit(126)


def kill(target: int, signal: int) -> None:
    try:
        os.kill(target, signal)
    except OSError:
        pass


class Command:
    def __init__(self, argv: list[str], env: dict[str, str], checkout: str) -> None:
        self.exit_code: int | None = None
        self.seconds = 0.0
        self.peak_bytes = 0
        self.started = time.monotonic()
        self.pid = start(argv, env, checkout)

    def signal_all(self, signal: int) -> None:
        for target in [-1] if CONFINED else [-self.pid, *map(int, read(CHILDREN).split())]:
            kill(target, signal)

    def reap(self) -> bool:
        """Account for the processes that have ended, and say whether any is left."""
        try:
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                self.peak_bytes = max(self.peak_bytes, usage.ru_maxrss * RSS_BYTES)
                if pid == self.pid and self.exit_code is None:
                    self.seconds = time.monotonic() - self.started
                    code = os.waitstatus_to_exitcode(status)
                    self.exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def crowded(self) -> bool:
        """Count its processes, and note their peaks: a parent can discard the accounts of its children."""
        pids = [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]
        if len(pids) > MOST_PROCESSES:
            return True
        for pid in pids[-32:]:
            if peak := read(f"/proc/{pid}/status").partition(b"\nVmHWM:")[2].split(maxsplit=1):
                self.peak_bytes = max(self.peak_bytes, int(peak[0]) * 1024)
        return False

    def end(self) -> None:
        self.signal_all(_signal.SIGKILL)
        while self.reap():
            time.sleep(0.001)
            self.signal_all(_signal.SIGKILL)


def attend(command: Command, channel: _socket.socket, wakeups: int) -> bool:
    """Wait until the command ends or the supervisor hangs up. Say whether it had too many processes."""
    watched = time.monotonic()
    while command.reap() and command.exit_code is None:
        ready = select.select([channel.fileno(), wakeups], [], [], WATCH_SECONDS)[0]
        if wakeups in ready and set(os.read(wakeups, 4096)) != {_signal.SIGCHLD}:
            break
        if channel.fileno() in ready:
            if not (order := channel.recv(1)):
                break
            command.signal_all(order[0])
            newest_pid = read("/proc/loadavg").split()[-1] if CONFINED else b""
            channel.sendall(b"newest " + newest_pid + b"\n")
        if CONFINED and time.monotonic() - watched >= WATCH_SECONDS:
            watched = time.monotonic()
            if command.crowded():
                return True
    return False


def main() -> None:
    guard_self()
    channel = _socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    size = int.from_bytes(channel.recv(4, _socket.MSG_WAITALL))
    argv, env, checkout, ports = marshal.loads(channel.recv(size, _socket.MSG_WAITALL))
    hand_over(channel, checkout, ports)

    wakeups, waker = os.pipe()
    os.set_blocking(waker, False)
    _signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for signal in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        # Process 1 is deaf to the signals that it has no handler for.
        _signal.signal(signal, _signal.SIG_DFL if CONFINED else lambda *_: None)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    if CONFINED:
        allowed = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        if not 0 <= allowed <= MOST_THREADS:
            resource.setrlimit(resource.RLIMIT_NPROC, (MOST_THREADS, MOST_THREADS))

    command = Command(argv, env, checkout)
    try:
        crowded = attend(command, channel, wakeups)
    finally:
        command.end()
    if crowded:
        os.write(2, f"\nlimina: stopped for having more than {MOST_PROCESSES} processes.\n".encode())
    try:
        channel.sendall(f"ended {command.exit_code} {command.seconds} {command.peak_bytes}\n".encode())
    finally:
        os._exit(command.exit_code or 0)


if __name__ == "__main__":
    main()
