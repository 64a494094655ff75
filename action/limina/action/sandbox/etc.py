"""The `/etc` that confined code sees: a copy of the few settings that toolchains read."""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

ETC = Path("/etc")
SETTINGS = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone locale.alias
    os-release lsb-release debian_version services protocols mime.types magic terminfo fonts
    ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
    pki/ca-trust/extracted crypto-policies python3* perl R java* maven/m2.conf maven/logging mono dotnet php
    texmf ImageMagick* chromium.d openmpi OpenCL vulkan glvnd
""".split()  # noqa: SIM905
USER = "limina"


def is_public(mode: int) -> bool:
    """Root can read the others even without capabilities, because it owns them."""
    return bool(mode & stat.S_IROTH)


def build_etc(folder: Path, also: Iterable[Path], home: Path, shell: str) -> None:
    for path in sorted({*(path for pattern in SETTINGS for path in ETC.glob(pattern)), *also}):
        if path != ETC and os.path.lexists(path):
            target = folder / path.relative_to(ETC)
            if target.parent.resolve().is_relative_to(folder):
                target.parent.resolve().mkdir(parents=True, exist_ok=True)
                _copy_public(path, target)
    own = {
        "passwd": f"{USER}:x:{os.getuid()}:{os.getgid()}::{home}:{shell}\n",
        "group": f"{USER}:x:{os.getgid()}:\n",
        "hosts": f"127.0.0.1 localhost {USER}\n::1 ip6-localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "resolv.conf": "",
        # Login shells, which engines use, would otherwise get a PATH without the toolchains.
        "profile": "",
    }
    for name, text in own.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(text)


def _copy_public(source: Path, target: Path) -> None:
    mode = source.lstat().st_mode
    if stat.S_ISDIR(mode) and is_public(mode) and not target.is_symlink():
        target.mkdir(exist_ok=True)
        for path in source.iterdir():
            _copy_public(path, target / path.name)
    elif (stat.S_ISLNK(mode) or stat.S_ISREG(mode)) and is_public(mode) and not os.path.lexists(target):
        shutil.copyfile(source, target, follow_symlinks=False)
