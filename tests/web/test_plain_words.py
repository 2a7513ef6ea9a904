"""Pages give titles and local times where the API gives ids and ISO times."""

import re

from headrace.features.replay.wording import with_titles
from headrace.web.html.rendering import templates
from tests.support.pages import page_client
from tests.support.waiting import until


def test_analytics_names_steps_by_title(api):
    flow = api.publish({"stop_1": {"type": "fail", "title": "Give up"}})
    flow.run()
    with page_client(api) as owner:

        def named():
            page = owner.get(f"flows/{flow.slug}/analytics").text
            return re.findall(r'strong"><span class="truncate[^>]*>([^<]+)', page)

        assert until(named) == ["Give up", "Give up"]


def test_a_finding_names_steps_by_title_and_leaves_outlets_alone():
    titles = {"pay": "Pay", "then": "Tidy up"}
    assert with_titles("'pay' would take 'then'.", titles) == "“Pay” would take 'then'."
    assert with_titles("'pay' would no longer wait for 'then'.", titles).endswith("“Tidy up”.")


def test_a_time_in_a_sentence_is_made_local_and_the_rest_stays_text():
    ui = templates.get_template("components/ui.html").module
    assert ui.with_times("<b> again at 2025-01-31T09:30:00.000Z.") == (
        '&lt;b&gt; again at <time datetime="2025-01-31T09:30:00.000Z" data-style="full">'
        "2025-01-31 09:30 UTC</time>."
    )
