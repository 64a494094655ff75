import pytest
import yaml

from limina.action.sandbox.policy import Policy, Target, allow_line, loopback_ports
from limina.action.sandbox.registries import public_registries
from limina.kb.errors import BadInput

LISTED = ["example.org", "*.example.net", "db.example.com:5432"]
PUBLIC = "93.184.215.14"


@pytest.mark.parametrize(
    ("host", "port", "address", "admitted"),
    [
        ("example.org", 443, PUBLIC, True),
        ("Example.ORG.", 80, PUBLIC, True),
        ("example.org", 22, PUBLIC, False),
        ("www.example.org", 443, PUBLIC, False),
        ("example.org.example.com", 443, PUBLIC, False),
        ("a.b.example.net", 443, PUBLIC, True),
        ("badexample.net", 443, PUBLIC, False),
        ("a.example.net", 443, "10.0.0.7", True),
        ("a.example.net", 443, "127.0.0.1", False),
        ("a.example.net", 80, "169.254.0.7", False),
        ("db.example.com", 5432, "10.0.0.7", True),
        ("db.example.com", 443, PUBLIC, False),
    ],
)
def test_a_list_admits_what_it_names(host, port, address, admitted):
    assert Policy(LISTED).admits(Target.of(host, port), address) is admitted


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.17.0.1 192.168.1.1 100.64.0.1 169.254.169.254 168.63.129.16
    224.0.0.1 ::1 :: fe80::1 fd00::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1::""".split(),  # noqa: SIM905
)
def test_open_admits_public_addresses_only(address):
    policy, target = Policy([], open=True), Target.of("example.org", 8080)
    assert policy.admits(target, PUBLIC)
    assert not policy.admits(target, address)


@pytest.mark.parametrize("host", ["", "@someone", "a`b", "a\nb", "a" * 300])
def test_what_is_no_host_name_is_never_reported_as_one(host):
    with pytest.raises(ValueError):
        Target.of(host, 443)


def test_the_line_that_allows_hosts_is_valid_yaml():
    assert yaml.safe_load(allow_line([*LISTED, "example.org"])) == {"network": LISTED}


@pytest.mark.parametrize("entry", ["localhost", "localhost:80", "127.0.0.1:99999"])
def test_a_loopback_entry_needs_a_port_that_can_be_forwarded(entry):
    with pytest.raises(BadInput, match="localhost:5432"):
        loopback_ports([entry])


def test_each_ecosystem_gives_a_registry_and_no_shared_host_is_opened():
    entries = public_registries()
    assert len(set(entries)) == 19 and all("." in entry.removeprefix("*.") for entry in entries)
    for host in ("github.com", "example.org", "www.apache.org"):
        assert Policy(entries).grounds(Target(host, 443)) is None
