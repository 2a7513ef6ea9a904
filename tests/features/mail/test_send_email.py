import pytest

from tests.support.api import ok
from tests.support.waiting import until

A, B, C = "a@example.com", "b@example.com", "c@example.com"


def sending(**config):
    return {"mail": {"type": "send_email", "config": {"to": A, "subject": "Hello"} | config}}


def outbox(api):
    return api.every(f"{api.s}/outbox")


def test_a_mail_reaches_everyone_and_hides_its_blind_copies(api, mailbox):
    steps = sending(cc=[f"Sales <{B}>"], bcc=C, reply_to=B, text="Hi {{ $.trigger.n }}")
    output = api.steps(api.run(steps, {"n": 9007199254740993}))["mail"]["output"]
    (mail,) = mailbox.to(A)
    assert mail.recipients == output["accepted"] == [A, B, C]
    assert (mail.message["message-id"], output["refused"]) == (output["message_id"], [])
    assert (mail.message["cc"], mail.message["reply-to"]) == (f"Sales <{B}>", B)
    assert mail.body("plain") == "Hi 9007199254740993\n"
    assert C.encode() not in mail.raw


@pytest.mark.parametrize("field", ["markdown", "html"])
def test_values_stay_text_in_a_body_and_a_table_stays_a_table(api, mailbox, field):
    value = "<b>x</b> *y* [z](https://example.com)"
    body = "Dear {{ $.trigger.name }}\n\n{{ table([$.trigger]) }}"
    api.run(sending(**{field: body}), {"name": value})
    mail = mailbox.wait_for(A)
    assert mail.body("html").count("&lt;b&gt;x&lt;/b&gt; *y* [z](https://example.com)") == 2
    assert "<th>name</th>" in mail.body("html")
    assert mail.body("plain").count(value) == 2


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("subject", f"Hi\r\nBcc: {C}"),
        ("to", f"{A}\r\nRCPT TO:<{C}>"),
        ("to", f"{A}, {C}"),
        ("reply_to", f"Hi\nBcc: x <{A}>"),
        ("to", []),
    ],
)
def test_a_value_that_would_break_a_header_is_refused(api, mailbox, field, value):
    run = api.run(sending(**{field: "{{ $.trigger.value }}"}), {"value": value})
    assert (run["error"]["code"], mailbox.received) == ("invalid_input", [])


def test_after_a_partial_refusal_only_those_put_off_get_it_later(api, site, mailbox):
    mailbox.refuse.update({B: "550 No such user", C: "452 Too many recipients"})
    run = api.run(sending(to=[A, B, C]))
    output = api.steps(run)["mail"]["output"]
    assert (output["accepted"], output["refused"], output["deferred"]) == ([A], [B], [C])
    assert (run["status"], "550 No such user" in output["note"]) == ("warning", True)
    mailbox.refuse.clear()
    site.sql(
        "UPDATE unsent_mail SET due_at = clock_now() WHERE state = 'queued' AND run_id = $1",
        run["id"],
    )
    later = mailbox.wait_for(C)
    assert (later.recipients, later.message["message-id"]) == ([C], output["message_id"])
    until(lambda: [(m["state"], m["recipients"]) for m in outbox(api)] == [("failed", [B])])
    ok(api.post(f"{api.s}/outbox/{outbox(api)[0]['id']}/send"))
    assert mailbox.wait_for(B).recipients == [B]


@pytest.mark.parametrize(("reply", "attempts"), [("451 Later", 2), ("550 Never", 1)])
def test_only_a_temporary_refusal_is_tried_again(api, mailbox, reply, attempts):
    mailbox.refuse[A], steps = reply, sending()
    steps["mail"]["policy"] = {"attempts": 2, "backoff_ms": 0}
    step = api.steps(api.run(steps))["mail"]
    assert (step["error"]["code"], step["attempts"]) == ("mail_refused", attempts)
    assert reply in step["error"]["message"]


def test_an_unconfirmed_mail_is_sent_again_only_on_request_and_with_the_same_id(api, mailbox):
    mailbox.after_data[A], steps = "hang up", sending()
    steps["mail"]["policy"] = {"attempts": 3, "backoff_ms": 0}
    run = api.run(steps)
    assert (run["error"]["code"], len(mailbox.to(A))) == ("outcome_unknown", 1)
    mailbox.after_data.clear()
    ok(api.post(f"/runs/{run['id']}/retry", json={"resolution": "resend"}))
    assert api.ended(run["id"])["status"] == "success"
    first, second = mailbox.to(A)
    assert first.message["message-id"] == second.message["message-id"]
