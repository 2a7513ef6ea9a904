"""Short ways to write flow documents, and random ones."""

from itertools import chain, count


def flow(start=None, /, **steps):
    """The trigger leads to `start`, or else to the first step."""
    first = start or list(steps)[:1]
    return {"name": "Flow", "trigger": {"type": "manual", "next": first}, "steps": steps}


def _outlets(**outlets):
    return {outlet: steps for outlet, steps in outlets.items() if steps}


def value(given=1, **rest):
    return {"type": "map", "config": {"value": given}} | rest


def failing(**rest):
    return value("{{ 1 / 0 }}", **rest)


def set_(then=None, /, **values):
    return {"type": "set_variable", "config": {"values": values}, "next": then}


def condition(test, then=None, otherwise=None):
    outlets = _outlets(then=then, **{"else": otherwise})
    return {"type": "condition", "config": {"test": test}, "next": outlets}


def join(then=None, /, **config):
    return {"type": "join", "config": config, "next": then}


def loop(over, each=None, done=None, error=None, **config):
    outlets = _outlets(each=each, done=done, error=error)
    return {"type": "loop", "config": {"over": over} | config, "next": outlets}


def random_flow(pick, size, races=False):
    """A sound flow of about `size` steps. With `races` it may have what lets timing decide:
    Joins that do not wait for all, and failures that their own step does not handle."""
    document = flow() | {"variables": {"x": "", "y": ""}}
    document["trigger"]["next"] = {}
    if races:
        document["settings"] = {"remove_failed_payloads": pick.random() < 0.3}
    steps = document["steps"]
    ids = chain(pick.sample(range(size), size), count(size))

    def fill(origin, outlet, size, loops):
        ends, added = [(origin, outlet)], []
        for _ in range(size):
            name = f"s{next(ids)}"
            sources = pick.sample(ends, min(len(ends), pick.choice([1, 1, 2, 3])))
            for source, way in sources:
                source["next"].setdefault(way, []).append(name)
            turn = " + ".join([str(pick.randint(0, 1)), *(f"$.{each}.index" for each in loops)])
            branches = len({id(source) for source, _ in sources})
            step, outlets = _random_step(pick, name, turn, branches, races, len(loops))
            steps[name] = step = step | {"next": {}}
            ends += [(step, way) for way in outlets]
            added.append(name)
            if step["type"] == "loop":
                body = fill(step, "each", pick.randint(0, 3), [*loops, name])
                kept = ["$.vars", f"$.{name}.item", *(f"$.{each} ?? null" for each in body)]
                if pick.random() < 0.6:
                    step["config"]["collect"] = f"{{{{ [{', '.join(kept)}] }}}}"
            elif "error" in outlets:
                steps[f"{name}_handler"] = value() | {"next": {}}
                step["next"]["error"] = [f"{name}_handler"]
        return added

    fill(document["trigger"], "done", size, [])
    return document


def _random_step(pick, name, turn, branches, races, depth):
    kind = pick.choice(["set"] * 4 + ["condition", "switch", "join", "loop", "fail", "off", "show"])
    sometimes = value(f"{{{{ 1 / (({turn}) % 2) }}}}")
    if kind == "condition":
        return condition(f"({turn} + length($.vars.x)) % 2 == 0"), ["then", "else"]
    if kind == "switch":
        config = {"value": f"{{{{ {turn} }}}}", "cases": {"none": 0, "one": 1}}
        return {"type": "switch", "config": config}, ["none", "one", "default"]
    if kind == "join":
        racing = races and pick.random() < 0.7
        config = {"mode": "count", "count": pick.randint(1, branches)} if racing else {}
        return join(**config), ["done"]
    if kind == "loop" and depth < 2:
        step = loop(list(range(pick.randint(0, 3))), concurrency=pick.choice([1, 2, 3]))
        caught = {"policy": {"on_failure": "continue"}} if races and pick.random() < 0.5 else {}
        return step | caught, ["done"]
    if kind == "fail" and races and pick.random() < 0.6:
        return sometimes, ["done"]
    if kind == "fail" and pick.random() < 0.5:
        return sometimes | {"policy": {"on_failure": "continue"}}, ["done"]
    if kind == "fail":
        return sometimes, ["done", "error"]
    if kind == "show":
        return value("{{ $.vars }}"), ["done"]
    written = f"{{{{ slice($.vars.{pick.choice('xy')}, -30) }}}} {name}:{{{{ {turn} }}}}"
    return set_(**{pick.choice("xyxyvw"): written}) | {"active": kind != "off"}, ["done"]
