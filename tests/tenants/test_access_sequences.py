"""Seeded sequences of invitations, sign-ins and deletions, against a model of what was chosen.

The model is a role for each Solution, one for those to come (`*`), and one for the tenant as a
whole. Access is read as a request would get it.
"""

import random
import secrets
from contextlib import suppress
from dataclasses import replace

import pytest

from headrace.base.errors import Conflict, Forbidden, Invalid, NotFound
from headrace.features.administration.deletion import delete_solution
from headrace.tenants import (
    access,
    accounts,
    invitations,
    members,
    single_sign_on,
    solutions,
    tokens,
)
from headrace.tenants.oidc import VerifiedUser
from headrace.tenants.scope import Named, Person
from headrace.tenants.tables import SignInProvider, Tenant

RANKS = ["none", "viewer", "operator", "builder", "admin"]
WHOLE = "the whole tenant"
FUTURE = Named("0" * 32, "future", "Future")


def lower(*roles):
    return min(roles, key=RANKS.index)


def both(one, other):
    return {place: lower(one[place], other[place]) for place in one}


class Story:
    """One person in one tenant. `held`, `offered` and `issued` are the model of their membership,
    their invitation and their token."""

    def __init__(self, harness, chance):
        self.engine, self.platform, self.chance = harness.engine, harness.engine.platform, chance
        self.owner = replace(harness.scope, within=None)
        self.email, self.slugs = f"{secrets.token_hex(6)}@example.com", ["main"]
        self.held = self.offered = self.issued = self.person = None
        self.expired = self.removed = False

    def model(self, role, limits):
        inside = {slug: limits.get(slug, limits.get("*", role)) for slug in [*self.slugs, "*"]}
        return inside | {WHOLE: "none" if limits else role}

    def choose(self):
        role = self.chance.choice(["viewer", "builder", "admin", "admin"])
        named = self.chance.sample([*self.slugs, "*"], self.chance.randint(0, 2))
        return role, {slug: lower(role, self.chance.choice([*RANKS, role])) for slug in named}

    def models(self):
        return [each for each in (self.held, self.offered, self.issued) if each]

    async def invite(self):
        role, limits = self.choose()
        with suppress(Conflict, Invalid):
            async with self.owner.transaction() as tx:
                _, link = await invitations.invite(self.owner, tx, self.email, role, limits)
            chosen = self.model(role, limits)
            self.link, self.offered, self.expired = link, both(chosen, self.held or chosen), False

    async def let_expire(self):
        expire = "UPDATE invitations SET expires_at = '2000-01-01' WHERE email = $1"
        await self.platform.db.pool.execute(expire, self.email)
        self.expired = True

    async def accept(self):
        if self.offered and not self.expired:
            with suppress(Invalid, NotFound):
                token = self.link.rpartition("/")[2]
                self.person, _ = await invitations.accept(self.platform, token, "", "long enough")
                self.held, self.offered = both(self.offered, self.held or self.offered), None

    async def sign_in_by_domain(self):
        tenant = Tenant(id=self.owner.tenant.id, slug=self.owner.tenant.slug, name="Acme")
        settings = SignInProvider(domains=["example.com"], join_role="builder", required=False)
        entry = single_sign_on.ProviderEntry(tenant, settings, None)
        proof = VerifiedUser("https://id.example.com", "one", self.email, True, "", {}, None)
        invited = self.offered and not self.expired
        try:
            self.person, _ = await single_sign_on.sign_in_member(self.platform, entry, proof)
        except Forbidden:
            assert self.removed and not (self.held or invited)
            return
        joins_by_invitation = invited and not self.held
        base = self.offered if joins_by_invitation else self.held or self.model("builder", {})
        self.held = both(base, self.offered or base)
        if joins_by_invitation or self.expired:
            self.offered = None

    async def change_role(self):
        role, limits = self.choose()
        if self.held:
            with suppress(Invalid):
                await members.change_role(self.owner, self.person.id, role, limits)
                self.held, self.offered = self.model(role, limits), None

    async def remove(self):
        if self.held and self.chance.random() < 0.5:
            await members.remove(self.owner, self.person.id)
            self.held = self.offered = self.issued = None
            self.removed = True

    async def make_token(self):
        if self.held and self.held[WHOLE] == "admin":
            only, scope = self.chance.choice([None, *self.slugs]), await self.scope()
            async with scope.transaction() as tx:
                _, self.token = await tokens.issue(scope, tx, "ci", "admin", only)
            self.only = only
            self.issued = self.model("admin", {only: "admin", "*": "none"} if only else {})

    async def add_solution(self):
        if (slug := self.chance.choice(["hr", "sales"])) not in self.slugs:
            await solutions.put_solution(self.owner, slug, slug)
            self.slugs.append(slug)
            for model in self.models():
                model[slug] = model["*"]

    async def delete_solution(self):
        if len(self.slugs) > 1:
            self.slugs.remove(slug := self.chance.choice(self.slugs))
            await delete_solution(self.engine, await access.enter_solution(self.owner, slug), slug)
            for model in self.models():
                del model[slug]
            if self.issued and self.only == slug:
                self.issued = None

    async def scope(self):
        person = Person(self.person.id, self.email, "", only_tenant=self.owner.tenant.id)
        return await access.member_scope(self.platform, person, self.owner.tenant.slug)

    async def access_of(self, scope):
        found = {WHOLE: "none"}
        with suppress(Forbidden):
            scope.require_whole_tenant()
            found[WHOLE] = scope.role
        for solution in [*await solutions.solutions_of(self.owner), FUTURE]:
            inside = access.narrow(scope, solution)
            found["*" if solution is FUTURE else solution.slug] = inside.role if inside else "none"
        return found

    async def check(self, history):
        if self.held:
            assert await self.access_of(await self.scope()) == self.held, history
        elif self.person:
            with pytest.raises(NotFound):
                await self.scope()
        if self.person:
            inside = await access.enter_solution(self.owner, slug := self.slugs[-1])
            is_closed = not self.held or self.held[slug] == "none"
            assert await access.has_lost_access(inside, self.email) == is_closed, history
        if self.issued:
            of_token = await self.access_of(await access.token_scope(self.platform, self.token))
            assert of_token == both(self.issued, self.held), history

    async def play(self, length):
        changes = [self.invite, self.invite, self.let_expire, self.accept, self.sign_in_by_domain]
        changes += [self.change_role, self.remove, self.make_token]
        changes += [self.add_solution, self.delete_solution]
        history = []
        for change in self.chance.choices(changes, k=length):
            await change()
            history.append(change.__name__)
            await self.check(history)


@pytest.mark.parametrize("seed", range(12))
def test_access_is_what_was_chosen_whatever_happens_in_between(harness, monkeypatch, seed):
    monkeypatch.setattr(accounts, "_HASHER", accounts.PasswordHasher(1, 8, 1))
    harness.call(Story(harness, random.Random(seed)).play(30))
