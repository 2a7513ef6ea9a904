"""Makes memory scarce for a test."""

from headrace.base.memory import Account, Reservation


def fill(harness, pool):
    """Takes the whole pool. Gives the function that frees it."""
    account = Account(pool, "another tenant")

    async def change(amount):
        Reservation(account).add(amount)

    harness.call(change(pool.large.capacity))
    return lambda: harness.call(change(-account.held))
