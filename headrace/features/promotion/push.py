"""From the files to the server."""

from collections.abc import Iterator

import click

from headrace.base import data
from headrace.base.errors import Conflict, Invalid, Refusal
from headrace.base.problems import Problem, has_errors
from headrace.features.promotion.compare import Comparison, Ours, difference, theirs
from headrace.features.promotion.files import format_problem, problems_in, with_lines
from headrace.features.promotion.kinds import FLOWS, VARIABLES, Raw


def _in_order(ours: dict[str, Ours]) -> list[str]:
    """Each after what it needs. A flow and an Agent may need each other."""
    seen: set[str] = set()

    def visit(path: str) -> Iterator[str]:
        if path in ours and path not in seen:
            seen.add(path)
            for needed in ours[path].kind.needs(ours[path].definition):
                yield from visit(needed)
            yield path

    return [each for path in ours for each in visit(path)]


class Push:
    def __init__(self, both: Comparison, publish: bool, dry_run: bool, force: bool) -> None:
        self.both, self.client = both, both.client
        self.publish, self.dry_run, self.force = publish, dry_run, force
        self.failed: set[str] = set()

    def run(self) -> bool:
        """Whether everything went through."""
        both, paths = self.both, _in_order(self.both.ours)
        if not paths:
            raise Invalid(f"There is nothing to push. A flow is {both.folder}/flows/SLUG.yaml.")
        self._refuse_conflicts(paths)
        if self.publish:
            self._refuse_errors(paths)
        due = [path for path in paths if self._is_due(path)]
        for path in (path for path in due if not both.ours[path].kind.late):
            self._attempt(path, "saved")
        drafted = [path for path in paths if self.publish and both.ours[path].kind.drafted]
        unpublished = [path for path in drafted if not self._is_live(path, path in due)]
        for path in unpublished:
            self._attempt(path, "published")
        for path in (path for path in due if both.ours[path].kind.late):
            self._attempt(path, "saved")
        for path in sorted(both.theirs.keys() - both.ours.keys()):
            click.echo(f"{path}: only on the server, and left there")
        if not (due or unpublished):
            click.echo("Nothing to push.")
        return not self.failed

    def _refuse_conflicts(self, paths: list[str]) -> None:
        both, told = self.both, []
        for path in () if self.force else paths:
            changed, there = both.changed(path), both.theirs.get(path)
            if there is None:
                told += [f"{path}: deleted on the server"] if changed != "file" else []
            elif (
                changed == "both"
                or (changed == "unknown" and both.editor(path) != both.actor)
                or (changed == "server" and self.publish and there.kind.drafted)
            ):
                told += [f"{path}: changed on the server by {both.editor(path)}"]
                told += difference(there, both.ours[path])
        if told:
            advice = "Nothing was pushed. Pull those changes first, or replace them with --force."
            raise Conflict("\n".join([advice, *told]))

    def _refuse_errors(self, paths: list[str]) -> None:
        flows = [ours for path in paths if (ours := self.both.ours[path]).kind is FLOWS]
        found = [(ours.file, *each) for ours in flows for each in problems_in(ours.raw)]
        if errors := [format_problem(*each) for each in found if has_errors([each[2]])]:
            raise Invalid("\n".join(["Nothing was pushed: these cannot be published.", *errors]))

    def _is_due(self, path: str) -> bool:
        both = self.both
        changed, ours, there = both.changed(path), both.ours[path], both.theirs.get(path)
        if changed == "server" and not self.force:
            click.echo(f"{path}: changed on the server by {both.editor(path)}, and left so")
            return False
        if ours.kind is VARIABLES and there and (value := ours.definition.get("value")) is not None:
            if not there.item["has_value"]:
                return True
            if not data.same(value, there.item["value"]):
                click.echo(f"{path}: the server keeps its own value")
        return changed != "neither"

    def _is_live(self, path: str, due: bool) -> bool:
        """Whether the deployed version is what the file says."""
        ours, there = self.both.ours[path], self.both.theirs.get(path)
        if there is None:
            return False
        address = f"{self.client.s}/{path}"
        if ours.kind is not FLOWS:
            standing = self.client.call("GET", address)
            return bool(standing["version"]) and not (
                standing["draft_differs"] or (due and self.dry_run)
            )
        number = there.item["version"]
        live = number and self.client.call("GET", f"{address}/versions/{number}")
        return data.encode(live) == data.encode(ours.definition)

    def _attempt(self, path: str, action: str) -> None:
        ours = self.both.ours[path]
        try:
            if action == "saved":
                self._save(path, ours)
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

    def _save(self, path: str, ours: Ours) -> None:
        there = self.both.theirs.get(path)
        done = f"{'would be ' * self.dry_run}{'changed' if there else 'created'}"
        if self.dry_run:
            problems = problems_in(ours.raw) if ours.kind is FLOWS else []
        else:
            body = ours.kind.body(ours.definition, there.item if there else None)
            item = self._send("PUT", path, body=body)
            if ours.kind is FLOWS:
                item |= {"draft": body, "version": there and there.item["version"]}
            self.both.theirs[path] = theirs(ours.kind, item)
            self.both.agree(path)
            problems = with_lines(ours.raw, [Problem(**each) for each in item.get("problems", ())])
        click.echo("\n".join([f"{path}: {done}", *difference(there, ours)]))
        for line, problem in problems:
            if not (self.publish and problem.code == "not_published"):
                click.echo(format_problem(ours.file, line, problem), err=True)

    def _send(self, method: str, path: str, action: str = "", body: Raw | None = None) -> Raw:
        """A draft is changed only at the revision that was compared."""
        kind, there = self.both.ours[path].kind, self.both.theirs.get(path)
        address, headers = f"{self.client.s}/{path}{action}", {}
        revision = there.item.get("revision") if there else 0
        if kind is FLOWS:
            headers["if-match"] = f'"{revision}"'
        elif kind.drafted:
            address += f"?revision={revision}"
        return dict(data.decode(self.client.send(method, address, body, headers).content))
