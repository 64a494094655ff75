"""The public package registries, which every mission with a network may reach.

Their addresses come from those who keep them up to date: pip for its own, and the package-URL library.
"""

from functools import cache
from urllib.parse import urlsplit

from packageurl.contrib.purl2url import get_download_url, get_repo_url

_ON_ONE_HOST = ("pypi/x", "npm/x", "maven/g/x", "pub/x", "hackage/x", "cran/x", "conda/x")
# These keep their index, files and checksums on several hosts of one domain.
_ON_ONE_DOMAIN = ("cargo/x", "golang/example.org/x", "gem/x", "nuget/x", "composer/a/x", "hex/x")


@cache
def public_registries() -> tuple[str, ...]:
    """As entries of a mission's `network`."""
    domains = [".".join(_host_of(package).split(".")[-2:]) for package in _ON_ONE_DOMAIN]
    return (*map(_host_of, _ON_ONE_HOST), *domains, *(f"*.{domain}" for domain in domains))


def _host_of(package: str) -> str:
    purl = (
        f"pkg:{package}@1?channel=c&subdir=s&build=b&type=conda" if "conda" in package else f"pkg:{package}@1"
    )
    return str(urlsplit(get_download_url(purl) or get_repo_url(purl)).hostname)  # type: ignore[no-untyped-call]
