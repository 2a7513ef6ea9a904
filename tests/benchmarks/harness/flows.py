"""The flows that are measured. Each takes {"n", "items"} and answers {"n"}."""

UNLIMITED = {"type": "webhook", "config": {"rate_limit": 10**9}}


def _respond(path):
    return {"answer": {"type": "respond", "config": {"body": {"n": f"{{{{ {path} }}}}"}}}}


def chain(length, step, output=""):
    """`length` steps in a row. `step` makes one from the path of the number before it."""
    steps, path = {}, "$.trigger.n"
    for number in range(1, length + 1):
        following = f"s{number + 1}" if number < length else "answer"
        steps[f"s{number}"] = step(path) | {"next": following}
        path = f"$.s{number}{output}"
    return steps | _respond(path)


def add_one(path):
    return {"type": "eval", "config": {"expression": f"{{{{ {path} + 1 }}}}"}}


def calls(length, url):
    def post(path):
        config = {"method": "POST", "url": url, "body": {"n": f"{{{{ {path} }}}}"}}
        return {"type": "http_request", "config": config}

    return chain(length, post, ".body.n")


def loop(limit=1000):
    config = {"over": "{{ $.trigger.items }}", "limit": limit}
    each = {"type": "loop", "config": config, "next": {"each": "add", "done": "answer"}}
    return {"items": each, "add": add_one("$.items.item")} | _respond("$.items.count")


def children(length, slug):
    def call(path):
        return {"type": "subflow", "config": {"flow": slug, "input": {"n": f"{{{{ {path} }}}}"}}}

    return chain(length, call, ".output.n")
