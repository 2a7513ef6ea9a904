"""Steps that call a receiver, for flows that tests write."""


def call(url, method="POST", then=None, policy=None, **config):
    step = {"type": "http_request", "config": {"method": method, "url": url} | config}
    return step | {"next": then or {}, "policy": policy or {}}


def respond(body):
    return {"type": "respond", "config": {"body": body}}


def paths(receiver):
    return [request.path for request in receiver.requests]


def loop(over, each, done=None, **config):
    following = {"each": each} | ({"done": done} if done else {})
    return {"type": "loop", "config": {"over": over} | config, "next": following}


def parallel(*following):
    return {"type": "parallel", "next": list(following)}


def failure(run):
    """The run's status and error code, and how many of its writes have no known outcome."""
    return run["status"], run["error"] and run["error"]["code"], run["unresolved"]
