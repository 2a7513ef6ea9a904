"""Every form that a member can reach, filled in wrongly."""

import re

from tests.support.crawling import crawl
from tests.support.editables import one_of_each
from tests.support.forms import outsider

FIELD_PATH = re.compile(r"(^|\. )[a-z_]+(\.\w+)*: ")
LIBRARY_WORDS = re.compile(r"should (be|have)|after validation|must match \^|' is required")
WRONG = ("", "?\t" * 1500, '{"name": 1}')


def test_a_refused_form_says_why_in_peoples_words(site, api, mailbox, oidc):
    owner, _ = one_of_each(site, api, mailbox, oidc)
    pages = crawl(owner, f"/t/{api.tenant}/s/main")
    forms = {(form.action, *form.values): form for page in pages for form in page.forms}
    shown = set()
    for form in forms.values():
        files = [each for each in form.controls if each.get("type") == "file"]
        assert all("data-max-mb" in each for each in files), form.action
        typed = [  # A generated form is one hidden field, which holds JSON.
            each["name"]
            for each in form.controls
            if each.get("type") != "hidden" or each.get("value", "").startswith("{")
        ]
        for name, wrong in ((name, wrong) for name in typed for wrong in WRONG):
            sent = form.values | {"$revision": "*"} if "$revision" in form.values else form.values
            answer = owner.post(form.action, data=sent | {name: wrong}, headers={"hx-request": "1"})
            if answer.is_error:
                assert answer.is_client_error, (form.action, name)
                problem = answer.json()
                messages = [each["message"] for each in problem.get("fields", ())]
                shown.update(messages or [problem["detail"]])
    assert len(forms) > 40 and len(shown) > 20
    unclear = [each for each in shown if FIELD_PATH.search(each) or LIBRARY_WORDS.search(each)]
    assert not unclear, "\n".join(unclear)


def test_an_outsiders_error_page_does_not_lead_to_the_staffs_sign_in(site):
    for path in ("/forms/gone", "/view/gone", "/view/gone/file", "/forms/gone/on", "/go/gone"):
        page = outsider.get(site.url + path, headers={"accept": "text/html"})
        assert page.status_code == 404 and "Ask whoever sent you the link." in page.text
        assert "<a " not in page.text
