"""Flows that ask, and a person with no account who answers."""

import httpx

MANAGER, DEPUTY = "manager@example.com", "deputy@example.com"
outsider = httpx.Client(timeout=60, verify=False, limits=httpx.Limits(max_keepalive_connections=0))


def asking(then=None, **config):
    """A Form whose output is the run's, unless `then` gives its outlets."""
    form = {"type": "form", "config": {"title": "Go ahead?", "to": MANAGER} | config}
    answer = {"type": "respond", "config": {"body": "{{ $.ask }}"}}
    return {"ask": form | {"next": then or "answer"}, "answer": answer}


def parked(api, steps, payload=None):
    """Gives the id of a run that has sent its forms."""
    return api.reaches(api.publish(steps).start(payload), "waiting")["id"]


def is_gone(link, why):
    pages = [outsider.get(link), outsider.post(link)]
    return all(page.status_code == 410 and f"<h1>{why}</h1>" in page.text for page in pages)
