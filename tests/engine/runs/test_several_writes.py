"""A step that fails after one of its writes was made is not begun again by itself."""

from tests.support import two_writes
from tests.support.calls import failure, paths, respond


def test_only_a_step_that_has_written_nothing_is_tried_again(new_site, receiver):
    site = new_site(two_writes.launch)
    site.serve()

    def run(*statuses, **policy):
        receiver.requests.clear()
        receiver.script(*((status, {}) for status in statuses))
        step = {
            "type": "two_writes",
            "config": {"url": receiver.url},
            "policy": {"attempts": 3, "backoff_ms": 0} | policy,
            "next": {"error": "undo"},
        }
        steps = {"both": step, "undo": respond("undone")}
        return api.run(steps, settings={"auto_retry": {"wait": 0}})

    with site.tenant() as api:
        for status, idempotent in [(429, False), (400, False), (503, True)]:
            ended = run(200, status, 200, idempotent=idempotent)
            assert failure(ended) == ("error", "outcome_unknown", 1)
            assert "had already made 1 write" in ended["error"]["message"]
            assert paths(receiver) == ["/first", "/second"]
        assert failure(run(429, 200)) == ("success", None, 0)
        assert paths(receiver) == ["/first", "/first", "/second"]
