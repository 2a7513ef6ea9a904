"""Encryption of secrets at rest. Declare a column that holds them with `sealed_column`."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Conflict


class Cipher:
    def __init__(self, secret_key: str, signing_key: str | None = None) -> None:
        key = hmac.digest(secret_key.encode(), b"encryption", "sha256")
        self._signing_key = hmac.digest((signing_key or secret_key).encode(), b"signing", "sha256")
        self._fernet = Fernet(base64.urlsafe_b64encode(key))

    def sign(self, statement: str) -> str:
        """Return an HMAC of the statement, which should start with its purpose."""
        return hmac.digest(self._signing_key, statement.encode(), "sha256").hex()[:40]

    def seal(self, secret: str) -> bytes:
        return self._fernet.encrypt(secret.encode())

    def open(self, sealed: bytes) -> str:
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            message = "A stored secret was encrypted under another HEADRACE_SECRET_KEY."
            raise Conflict(message, "wrong_key") from None

    def seal_state(self, state: dict[str, Json]) -> str:
        """Encrypt an object for a browser to bring back, as in a cookie or an OAuth `state`."""
        return self.seal(data.to_text(state)).decode()

    def open_state(self, text: str) -> dict[str, Json]:
        """Return the object from `seal_state`, or an empty one if the text is anything else."""
        try:
            return data.parse_object(self.open(text.encode()))
        except Conflict:
            return {}

    def opens(self, sealed: bytes) -> bool:
        try:
            self._fernet.decrypt(sealed)
        except InvalidToken:
            return False
        return True
