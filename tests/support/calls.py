"""Steps that call a receiver, for flows that tests write."""


def call(url, method="POST", then=None, policy=None, **config):
    step = {"type": "http_request", "config": {"method": method, "url": url} | config}
    return step | {"next": then or {}, "policy": policy or {}}


def respond(body):
    return {"type": "respond", "config": {"body": body}}


def paths(receiver):
    return [request.path for request in receiver.requests]
