"""What an SDK runs in place of its engine: this script asks the supervisor for a sandbox and becomes it."""

import _socket
import marshal
import os
import sys


def main() -> None:
    folder, *arguments = sys.argv[1:]
    os.chdir(folder)  # The whole path may be too long for a socket.
    channel = _socket.socket(_socket.AF_UNIX)
    channel.connect("socket")
    request = marshal.dumps((os.getpid(), arguments, dict(os.environ)))
    channel.sendall(len(request).to_bytes(4) + request)
    size = int.from_bytes(channel.recv(4, _socket.MSG_WAITALL))
    argv, env = marshal.loads(channel.recv(size, _socket.MSG_WAITALL))
    os.closerange(3, channel.fileno())
    os.closerange(channel.fileno() + 1, 4096)
    os.set_inheritable(channel.fileno(), True)
    os.chdir("/")
    os.execve(argv[0], [*argv, str(channel.fileno())], env)


if __name__ == "__main__":
    main()
