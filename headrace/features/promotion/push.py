"""`headrace push`: sends the files' definitions to the server."""

from collections.abc import Iterator

import click

from headrace.base import data
from headrace.base.errors import Conflict, Invalid, Refusal
from headrace.base.names import plural_path
from headrace.base.problems import Problem, has_errors
from headrace.features.promotion.compare import Comparison, LocalDefinition, difference, from_server
from headrace.features.promotion.files import format_problem, problems_in, with_lines
from headrace.features.promotion.kinds import FLOWS, VARIABLES, Raw


def _dependency_order(local: dict[str, LocalDefinition]) -> list[str]:
    """Sort the paths so that dependencies come first. A flow and an Agent may form a cycle."""
    seen: set[str] = set()

    def visit(path: str) -> Iterator[str]:
        if path in local and path not in seen:
            seen.add(path)
            for needed in local[path].kind.needs(local[path].definition):
                yield from visit(needed)
            yield path

    return [each for path in local for each in visit(path)]


class Push:
    def __init__(
        self, comparison: Comparison, publish: bool, dry_run: bool, force: bool, allow_breaks: bool
    ) -> None:
        self.comparison, self.client = comparison, comparison.client
        self.publish, self.dry_run, self.force = publish, dry_run, force
        self.allow_breaks = allow_breaks
        self.failed: set[str] = set()

    def run(self) -> bool:
        """Return whether everything succeeded."""
        comparison, paths = self.comparison, _dependency_order(self.comparison.local)
        if not paths:
            raise Invalid(
                f"There is nothing to push. A flow is {comparison.folder}/flows/SLUG.yaml."
            )
        self._refuse_conflicts(paths)
        if self.publish:
            self._refuse_errors(paths)
        renamed = sorted(filter(comparison.renamed_in_file, paths))
        for path in renamed:
            slug = comparison.remote[path].slugs[0]
            self._give_names(path)
            click.echo(f"{path}: {'would be ' * self.dry_run}renamed from {slug}")
        pending = [path for path in paths if self._needs_saving(path)]
        for path in (path for path in pending if not comparison.local[path].kind.after_publish):
            self._attempt(path, "saved")
        drafted = [path for path in paths if self.publish and comparison.local[path].kind.drafted]
        unpublished = [path for path in drafted if not self._is_deployed(path, path in pending)]
        for path in unpublished:
            self._attempt(path, "published")
        for path in (path for path in pending if comparison.local[path].kind.after_publish):
            self._attempt(path, "saved")
        for path in sorted(comparison.remote.keys() - comparison.local.keys()):
            click.echo(f"{path}: only on the server, and left there")
        if not (renamed or pending or unpublished):
            click.echo("Nothing to push.")
        return not self.failed

    def _refuse_conflicts(self, paths: list[str]) -> None:
        comparison, lines = self.comparison, []
        for path in () if self.force else paths:
            changed, on_server = comparison.changed(path), comparison.remote.get(path)
            if on_server is None:
                lines += [f"{path}: deleted on the server"] if changed != "file" else []
            elif (
                changed == "both"
                or (changed == "unknown" and comparison.editor(path) != comparison.actor)
                or (changed == "server" and self.publish and on_server.kind.drafted)
            ):
                lines += [f"{path}: changed on the server by {comparison.editor(path)}"]
                lines += difference(on_server, comparison.local[path])
        if lines:
            advice = "Nothing was pushed. Pull those changes first, or replace them with --force."
            raise Conflict("\n".join([advice, *lines]))

    def _refuse_errors(self, paths: list[str]) -> None:
        flows = [local for path in paths if (local := self.comparison.local[path]).kind is FLOWS]
        found = [(local.file, *each) for local in flows for each in problems_in(local.raw)]
        if errors := [format_problem(*each) for each in found if has_errors([each[2]])]:
            raise Invalid("\n".join(["Nothing was pushed: these cannot be published.", *errors]))

    def _needs_saving(self, path: str) -> bool:
        comparison = self.comparison
        changed = comparison.changed(path)
        local = comparison.local[path]
        on_server = comparison.remote.get(path)
        if changed == "server" and not self.force:
            click.echo(f"{path}: changed on the server by {comparison.editor(path)}, and left so")
            return False
        if (
            local.kind is VARIABLES
            and on_server
            and (value := local.definition.get("value")) is not None
        ):
            if not on_server.item["has_value"]:
                return True
            if not data.same(value, on_server.item["value"]):
                click.echo(f"{path}: the server keeps its own value")
        return changed != "neither"

    def _is_deployed(self, path: str, pending: bool) -> bool:
        """Whether the deployed version is what the file says."""
        local, on_server = self.comparison.local[path], self.comparison.remote.get(path)
        if on_server is None:
            return False
        address = f"{self.client.solution_path}/{path}"
        if local.kind is not FLOWS:
            agent = self.client.call("GET", address)
            differs = agent["draft_differs"] or (pending and self.dry_run)
            return bool(agent["version"]) and not differs
        number = on_server.item["version"]
        live = number and self.client.call("GET", f"{address}/versions/{number}")
        return data.encode(live) == data.encode(local.definition)

    def _attempt(self, path: str, action: str) -> None:
        local = self.comparison.local[path]
        try:
            if action == "saved":
                self._save(path, local)
            elif self.failed:
                raise Invalid(f"It waits for {', '.join(sorted(self.failed))}.")
            elif self.dry_run:
                click.echo(f"{path}: would be published")
            else:
                version = self._send("POST", path, "/publish")["version"]
                click.echo(f"{path}: published as version {version}")
        except Refusal as refusal:
            if refusal.code == "unreachable":
                raise
            self.failed.add(path)
            click.echo(f"{path}: not {action}. {refusal.message}", err=True)

    def _save(self, path: str, local: LocalDefinition) -> None:
        on_server = self.comparison.remote.get(path)
        done = f"{'would be ' * self.dry_run}{'changed' if on_server else 'created'}"
        if self.dry_run:
            problems = problems_in(local.raw) if local.kind is FLOWS else []
        else:
            body = local.kind.body(local.definition, on_server.item if on_server else None)
            item = self._put(path, body)
            if local.kind is FLOWS:
                item |= {"draft": body, "version": on_server and on_server.item["version"]}
            self.comparison.remote[path] = from_server(local.kind, item)
            self.comparison.mark_synced(path)
            if on_server is None and local.former_slugs:
                self._give_names(path)
            problems = with_lines(local.raw, [Problem(**each) for each in item.get("problems", ())])
        click.echo("\n".join([f"{path}: {done}", *difference(on_server, local)]))
        for line, problem in problems:
            if not (self.publish and problem.code == "not_published"):
                click.echo(format_problem(local.file, line, problem), err=True)

    def _give_names(self, path: str) -> None:
        """Have the resource answer to all its file's names, which flows may use. It gains a former
        name by passing through it."""
        slug, *former = self.comparison.local[path].slugs
        known = self.comparison.remote[path].slugs
        missing = [name for name in reversed(former) if name not in known]
        if self.dry_run or (slug == known[0] and not missing):
            return
        address = f"{self.client.solution_path}/{path.rpartition('/')[0]}/{known[0]}/rename"
        for name in (*missing, slug):
            self.client.call(
                "POST", address + "?force=true" * self.allow_breaks, {"new_slug": name}
            )

    def _put(self, path: str, body: Raw) -> Raw:
        """A resource is saved despite what it breaks, if none of that stays deployed."""
        try:
            return self._send("PUT", path, body=body)
        except Refusal as refusal:
            if not (breaks := refusal.details.get("breaks")):
                raise
            lasting = [each for each in breaks if not self._is_replaced(each)]
            if not self.allow_breaks and any(each["deployed"] for each in lasting):
                advice = "Push the corrected flows with --publish, or add --allow-breaks."
                raise Conflict(f"{refusal.message} {advice}") from None
        for each in lasting:
            click.echo(f"{path}: warning: {each['message']}", err=True)
        return self._send("PUT", path, "?force=true", body)

    def _is_replaced(self, broken: Raw) -> bool:
        """Whether this push publishes a new version in place of a deployed one that would break."""
        path = f"{plural_path(broken['kind'])}/{broken['slug']}"
        if not (self.publish and broken["deployed"] and path in self.comparison.local):
            return False
        return self.comparison.changed(path) != "neither" or not self._is_deployed(path, False)

    def _send(self, method: str, path: str, action: str = "", body: Raw | None = None) -> Raw:
        """A draft is changed only at the revision that was compared."""
        kind, on_server = self.comparison.local[path].kind, self.comparison.remote.get(path)
        address, headers = f"{self.client.solution_path}/{path}{action}", {}
        revision = on_server.item.get("revision") if on_server else 0
        if kind is FLOWS:
            headers["if-match"] = f'"{revision}"'
        elif kind.drafted:
            address += f"?revision={revision}"
        return dict(data.decode(self.client.send(method, address, body, headers).content))
