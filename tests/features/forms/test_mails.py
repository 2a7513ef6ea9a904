"""A form's emails follow what becomes of the form."""

import pytest

from tests.support.api import ok
from tests.support.forms import DEPUTY, MANAGER, asking, outsider, parked
from tests.support.pages import page_client
from tests.support.waiting import until

ABSENT = "absent@example.com"


def unsent_to(api, address):
    return [m["state"] for m in api.every(f"{api.s}/outbox") if address in m["recipients"]]


def test_the_others_who_were_reached_are_told_who_answered(api, mailbox):
    mailbox.refuse[ABSENT] = "550 No such user"
    run_id = parked(api, asking(to=[MANAGER, DEPUTY, ABSENT], title="Buy?"))
    outsider.post(mailbox.wait_for(MANAGER).link)
    told = until(lambda: [mail for mail in mailbox.answered if mail.subject == "Answered: Buy?"])
    assert [mail.recipients for mail in told] == [[DEPUTY]]
    assert f"{MANAGER} has answered this form." in told[0].body("plain")
    api.ended(run_id)
    assert unsent_to(api, ABSENT) + unsent_to(api, MANAGER) == []


@pytest.mark.parametrize("end", ["answer", "cancel"])
def test_an_invitation_that_waits_is_withdrawn_when_its_form_closes(api, mailbox, end):
    mailbox.refuse[ABSENT] = "451 Try later"
    run_id = parked(api, asking(to=[MANAGER, ABSENT]))
    assert unsent_to(api, ABSENT) == ["queued"]
    if end == "answer":
        outsider.post(mailbox.wait_for(MANAGER).link)
    else:
        ok(api.post(f"/runs/{run_id}/cancel"))
    api.ended(run_id)
    assert unsent_to(api, ABSENT) == []


def test_the_waiting_run_shows_a_bounce_and_the_inbox_counts_what_waits(api, mailbox):
    mailbox.refuse[ABSENT] = "550 No such user"
    with page_client(api) as owner:
        run_id = parked(api, asking(to=[api.owner, ABSENT]))
        api.run({"tell": {"type": "notify", "config": {"message": "Hello", "to": api.owner}}})
        page = owner.get(f"runs/{run_id}").text
    assert f"The email to {ABSENT} was not delivered." in page
    assert "No such user" in page
    assert 'id="inbox-count" data-live><span class="badge tone-accent">2</span>' in page
