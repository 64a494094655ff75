"""ChatGPT's sign-in and model endpoints on loopback, for the real Codex binary to talk to."""

import base64
import json
import ssl
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from limina.action.credentials import PROVIDER_VARIABLES
from tests.model_proxy.harness import Reply, provider

ACCOUNT = "account-7"


def jwt(**claims):
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "signature")
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


class ChatGPT:
    """Like the real one, it takes each refresh token once."""

    def __init__(self):
        self.issued, self.revoked, self.tokens, self.refuses = 0, False, {}, False
        self.origin, self.region = None, "NO_CONSTRAINT"

    def issue(self, lifetime=3600):
        self.issued += 1
        account = {"https://api.openai.com/auth": {"chatgpt_account_id": ACCOUNT, "chatgpt_plan_type": "pro"}}
        self.tokens = {
            "id_token": jwt(email="ada@example.org", **account),
            "access_token": jwt(exp=int(time.time() + lifetime), jti=self.issued, **account),
            "refresh_token": f"refresh-token-{self.issued}",
        }
        return self.tokens

    def answer(self, request):
        match request.path:
            case "/api/accounts/deviceauth/usercode":
                return Reply({"device_auth_id": "device", "user_code": "ABCD-1234", "interval": "0"})
            case "/api/accounts/deviceauth/token" if self.refuses:
                return Reply({}, 400)
            case "/api/accounts/deviceauth/token":
                return Reply({"authorization_code": "code", "code_challenge": "c", "code_verifier": "v"})
            case "/oauth/token" if b"authorization_code" in request.content:
                return Reply(self.issue())
            case "/oauth/token" if (
                not self.refuses and self.tokens["refresh_token"].encode() in request.content
            ):
                return Reply(self.issue())
            case "/oauth/token":
                return Reply({"error": {"code": "refresh_token_expired"}}, 401)
            case "/oauth/revoke":
                self.revoked = True
                return Reply({})
            case "/backend-api/wham/accounts/check":
                routing = {"workspace_backend_origin": self.origin, "account_routing_override": self.region}
                return Reply({"accounts": [{"id": ACCOUNT, **routing}]})
            case "/backend-api/codex/responses":
                shown = (request.headers["authorization"], request.headers["chatgpt-account-id"])
                if shown != (f"Bearer {self.tokens['access_token']}", ACCOUNT):
                    return Reply({"error": {"message": "Token expired."}}, 401)
                return Reply({"usage": {"input_tokens": 100, "output_tokens": 10}})
        return Reply({}, 404)


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, path.with_suffix(".key"))
    return context


@contextmanager
def chatgpt(state_dir, monkeypatch):
    """Codex's own settings point it here, and whatever else it asks for comes here as a proxy request."""
    service, tls = ChatGPT(), self_signed(state_dir / "loopback.pem")
    with provider(service.answer) as server, provider(service.answer, tls) as backend:
        (state_dir / "codex").mkdir(mode=0o700, parents=True)
        (state_dir / "codex/config.toml").write_text(
            f'chatgpt_base_url = "{server.url}/backend-api"\n'
            f'openai_base_url = "{server.url}/backend-api/codex"'
        )
        settings = {
            "SSL_CERT_FILE": str(state_dir / "loopback.pem"),
            "HOME": str(state_dir),
            "LIMINA_STATE_DIR": str(state_dir),
            "CODEX_APP_SERVER_LOGIN_ISSUER": server.url,
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{server.url}/oauth/token",
            "CODEX_REVOKE_TOKEN_URL_OVERRIDE": f"{server.url}/oauth/revoke",
        }
        settings |= dict.fromkeys(("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"), server.url)
        settings |= dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1")
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        for name in PROVIDER_VARIABLES:
            monkeypatch.delenv(name, raising=False)
        service.origin, service.model_requests = backend.url, backend.requests
        yield service
