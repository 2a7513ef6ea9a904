"""Paces the deletion of runs: one batch at a time, tenants in turn, and half of the time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from headrace.base.fair_share import FairShare
from headrace.base.waiting import then_pause
from headrace.tenants.platform import Platform


class _Turns(FairShare):
    def __init__(self, platform: Platform) -> None:
        super().__init__(1)


@asynccontextmanager
async def turn_to_delete(platform: Platform, tenant_id: str) -> AsyncIterator[None]:
    async with platform.service(_Turns).hold(tenant_id), then_pause(1):
        yield
