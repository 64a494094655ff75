"""The variables that confined code gets."""

import os
from collections.abc import Mapping
from pathlib import Path

from limina.action.sandbox.python import VENV

PLAIN = """
    LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TZ CI
    CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS GOFLAGS GOTOOLCHAIN
    PYENV_VERSION RBENV_VERSION RUSTUP_TOOLCHAIN RUSTUP_AUTO_INSTALL
    OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_NUM_THREADS OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
    CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES
    UV_NATIVE_TLS UV_HTTP_TIMEOUT HF_HUB_DISABLE_XET HF_HUB_DOWNLOAD_TIMEOUT HF_HUB_ETAG_TIMEOUT
""".split()  # noqa: SIM905

# The files and folders that these name are made visible too.
LOCATIONS = """
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO
    CARGO_HTTP_CAINFO NIX_SSL_CERT_FILE
    PYENV_ROOT RBENV_ROOT ASDF_DATA_DIR RUSTUP_HOME GOROOT JAVA_HOME DOTNET_ROOT SDKROOT DEVELOPER_DIR
    CUDA_HOME CUDA_PATH ROCM_PATH RUNNER_TOOL_CACHE LD_LIBRARY_PATH PKG_CONFIG_PATH
""".split()  # noqa: SIM905

# These tools look in HOME unless told otherwise, and confined code has another HOME.
IN_HOME = {"PYENV_ROOT": ".pyenv", "RBENV_ROOT": ".rbenv", "ASDF_DATA_DIR": ".asdf", "RUSTUP_HOME": ".rustup"}


def absolute_entries(value: str) -> list[str]:
    return [entry for entry in dict.fromkeys(value.split(os.pathsep)) if entry.startswith("/")]


def chosen(host: Mapping[str, str]) -> dict[str, str]:
    """The host's variables that hold no secret and that toolchains need."""
    defaults = {name: Path.home() / folder for name, folder in IN_HOME.items()}
    return {
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        **{name: str(folder) for name, folder in defaults.items() if os.access(folder, os.X_OK)},
        **{name: host[name] for name in (*PLAIN, *LOCATIONS) if name in host},
        "PATH": os.pathsep.join(absolute_entries(host.get("PATH", os.defpath))),
    }


def at_home(home: Path, tmp: Path, search_path: str) -> dict[str, str]:
    """The variables that make installers write to `home`, and what they installed be found."""
    programs = [home / folder / "bin" for folder in (VENV, ".local", ".cargo", "go")]
    return {
        "HOME": str(home),
        "TMPDIR": str(tmp),
        "PATH": os.pathsep.join([*map(str, programs), search_path]),
        "VIRTUAL_ENV": str(home / VENV),
        "NPM_CONFIG_PREFIX": str(home / ".local"),
    }
