"""The App's credentials: from variables, or from the private file that the manifest flow saves."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from limina.core.github.location import locate
from limina.core.resources import state_directory
from limina.kb.errors import BadInput, LiminaError

_PEM = re.compile(r"(-----BEGIN [A-Z ]+-----)(.+)(-----END [A-Z ]+-----)", re.DOTALL)


class AppCredentials(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, str_min_length=1)

    id: int
    private_key: str = Field(repr=False)
    webhook_secret: str = Field(repr=False)
    client_id: str
    client_secret: str = Field(repr=False)

    def signing_key(self) -> RSAPrivateKey:
        try:
            # In a variable, a key's line breaks are often spaces, or written as \n.
            if found := _PEM.search(self.private_key.replace("\\r", "").replace("\\n", "\n")):
                text = "\n".join([found[1], *found[2].split(), found[3]])
                if isinstance(key := load_pem_private_key(text.encode(), None), RSAPrivateKey):
                    return key
        except (ValueError, TypeError):
            pass
        raise BadInput("The App's private key must be the whole text of the .pem file that GitHub gave you.")


def github_urls(environ: Mapping[str, str]) -> tuple[str, str]:
    """The API's address and the website's."""
    where = locate("any/repository", environ)
    return where.api_url, where.server_url


def credentials_file(environ: Mapping[str, str]) -> Path:
    return state_directory(environ) / "github-app.json"


def load_credentials(environ: Mapping[str, str]) -> AppCredentials | None:
    """Variables win over the file. With some of them missing, that is an error and not a local server."""
    variables = {field: f"LIMINA_APP_{field.upper()}" for field in AppCredentials.model_fields}
    given = {field: value for field, name in variables.items() if (value := environ.get(name, "").strip())}
    if given:
        if missing := [name for field, name in variables.items() if field not in given]:
            raise BadInput(f"Some of the App's credentials are set. Set {', '.join(missing)} too.")
        if not given["id"].isdecimal():
            raise BadInput("LIMINA_APP_ID must be the number that the App's settings show as App ID.")
        return AppCredentials.model_validate(given)
    file = credentials_file(environ)
    try:
        return AppCredentials.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise LiminaError(
            f"Could not read the App's credentials in {file}: {cause}. "
            f"Restore the file, or set {', '.join(variables.values())}."
        ) from None


def save_credentials(credentials: AppCredentials, environ: Mapping[str, str]) -> None:
    """Only this user can read them. They appear whole or not at all, and never replace others."""
    file = credentials_file(environ)
    with tempfile.NamedTemporaryFile(dir=file.parent) as draft:
        draft.write(credentials.model_dump_json(indent=2).encode())
        draft.flush()
        os.fsync(draft.fileno())
        file.hardlink_to(draft.name)
