"""What an email, a form and a document cost, through the API and a real SMTP server."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.api import ok
from tests.support.forms import MANAGER, asking, outsider
from tests.support.mailbox import Mailbox
from tests.support.waiting import until

FORMS = 300
REPORT = "Dear {{ $.trigger.name }}\n\n{{ table($.trigger.rows) }}"


def report(rows):
    return {"name": "Sales", "rows": [{"id": n, "item": "Nuts", "total": 9} for n in range(rows)]}


def main(bench):
    with closing(Mailbox()) as mailbox, bench.site(smtp_url=mailbox.url) as site:
        site.serve()
        api, pids, rows = site.tenant(), bench.pids(site), []

        def timed(name, work, items, done=lambda: True):
            cpu, began = cpu_seconds(*pids), time.perf_counter()
            with ThreadPoolExecutor(min(8, len(items))) as pool:
                list(pool.map(work, items))
            until(done, 100)
            spent = (cpu_seconds(*pids) - cpu, time.perf_counter() - began)
            rows.append([name, len(items), *(figure(each * 1000 / len(items)) for each in spent)])

        def succeeds(flow):
            return lambda payload: ok(api.post(f"{flow.path}/runs?wait=60", json=payload), 200)

        config = {"to": "sales@example.com", "subject": "Report", "markdown": REPORT}
        mail = api.publish({"mail": {"type": "send_email", "config": config}})
        show = api.publish(
            {"show": {"type": "viewport", "config": {"title": "R", "content": REPORT}}}
        )
        mail.run(report(1))
        timed("Email, 3 rows", succeeds(mail), [report(3)] * 200)
        timed("Email, 10,000 rows", succeeds(mail), [report(10_000)] * 2)
        timed("ViewPort, 10,000 rows", succeeds(show), [report(10_000)] * 2)
        assert len(mailbox.received) == 203

        form = api.publish(asking(fields=[{"name": "note"}]))
        timed("Form sent", form.start, [{}] * FORMS, lambda: len(mailbox.to(MANAGER)) == FORMS)
        links = [each.link for each in mailbox.to(MANAGER)]
        timed("Form opened", outsider.get, links)
        timed("Form answered", outsider.post, links, lambda: not site.sql("SELECT FROM open_runs"))
        assert len(form.runs(status="success")) == FORMS
    print_table(["Work", "Times", "CPU ms each", "Wall ms each, 8 at once"], rows)
