"""Tells an open request when anything that its credential's access depends on has changed."""

from headrace.base.change_poller import ChangePoller
from headrace.base.database import Sql
from headrace.tenants.platform import Platform

_EVERY = 0.5


def _of_tenant(tenant_id: str) -> str:
    """`xmin` changes with every update of a row, whichever columns the rules of access read."""
    return f"""(SELECT xmin FROM sign_in_providers WHERE tenant_id = {tenant_id}),
        (SELECT sum(hashtext(id || slug)) FROM solutions WHERE tenant_id = {tenant_id})"""


# A token's own `xmin` would change whenever its last use is noted.
_FINGERPRINTS = Sql(f"""
SELECT digest, concat_ws(' ', role, solution_id, expires_at <= clock_now(),
    (SELECT xmin FROM members WHERE tenant_id = k.tenant_id AND user_id = k.user_id),
    {_of_tenant("k.tenant_id")})
FROM api_tokens k WHERE digest = ANY(:keys::bytea[])
UNION ALL
SELECT digest, concat_ws(' ', xmin, expires_at <= clock_now(),
    (SELECT xmin FROM users WHERE id = s.user_id),
    (SELECT sum(hashtext(concat_ws(' ', m.tenant_id, m.xmin, {_of_tenant("m.tenant_id")})))
     FROM members m WHERE user_id = s.user_id))
FROM sign_ins s WHERE digest = ANY(:keys::bytea[])
""")


class AccessChanges(ChangePoller):
    """Its keys are the digests of API tokens and of sign-in cookies."""

    def __init__(self, platform: Platform) -> None:
        super().__init__(platform.db, "access", _FINGERPRINTS, _EVERY)
