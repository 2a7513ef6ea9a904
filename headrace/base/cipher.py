"""Encryption of secrets at rest. Declare a column that holds them with `sealed_column`."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken

from headrace.base.errors import Conflict


class Cipher:
    def __init__(self, secret_key: str, signing_key: str | None = None) -> None:
        key = hmac.digest(secret_key.encode(), b"encryption", "sha256")
        self._signing_key = hmac.digest((signing_key or secret_key).encode(), b"signing", "sha256")
        self._fernet = Fernet(base64.urlsafe_b64encode(key))

    def sign(self, statement: str) -> str:
        """Proof that this server made the statement. Start it with what it is for."""
        return hmac.digest(self._signing_key, statement.encode(), "sha256").hex()[:40]

    def seal(self, secret: str) -> bytes:
        return self._fernet.encrypt(secret.encode())

    def open(self, sealed: bytes) -> str:
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            message = "A stored secret was encrypted under another HEADRACE_SECRET_KEY."
            raise Conflict(message, "wrong_key") from None

    def opens(self, sealed: bytes) -> bool:
        try:
            self._fernet.decrypt(sealed)
        except InvalidToken:
            return False
        return True
