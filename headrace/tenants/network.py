"""The one way out to a host that a tenant named."""


class Network:
    def __init__(self, allow_hosts: list[str]) -> None:
        self.allow_hosts = allow_hosts

    async def aclose(self) -> None:
        """Nothing is open yet."""
