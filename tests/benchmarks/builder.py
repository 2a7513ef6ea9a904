"""A flow of 200 steps is to open in the builder in under a second, and to drag smoothly."""

from statistics import median

from playwright.sync_api import sync_playwright

from tests.benchmarks.harness.bench import figure, print_table
from tests.support.builder import Builder, middle_of
from tests.support.pages import chromium, join

SIZES = (10, 200, 500)
OPENINGS, MOVES = 3, 60
NOTE_FIRST_PAINT = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".step")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.painted = performance.now())));
}).observe(document, { childList: true, subtree: true })"""


def branching(size):
    """Rounds of five: a Condition, an HTTP call or a Map, then a Loop with one step in it."""
    steps = {}
    for n in range(size // 5):
        call = {"method": "POST", "url": "https://example.com/{{ $.trigger.id }}"}
        ways = {"then": f"call_{n}", "else": f"map_{n}"}
        onward = {"done": f"if_{n + 1}"} if n + 1 < size // 5 else {}
        for name, kind, config, following in [
            (
                "if",
                "condition",
                {"test": "$.trigger.n > 1"},
                ways,
            ),
            ("call", "http_request", call, f"each_{n}"),
            ("map", "map", {"value": {"id": "{{ $.trigger.id }}"}}, f"each_{n}"),
            ("each", "loop", {"over": "{{ $.trigger.rows }}"}, {"each": f"one_{n}"} | onward),
            ("one", "eval", {"expression": f"$.each_{n}.item"}, None),
        ]:
            steps[f"{name}_{n}"] = {"type": kind, "config": config, "next": following}
    return steps


def opening_ms(page, flow):
    """From the start of the navigation until the steps are painted."""
    page.goto(f"flows/{flow.slug}/builder")
    return page.wait_for_function("window.painted").json_value()


def spent_ms(session):
    """CPU time of the page's main thread since it opened: script, style, layout and paint."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def main_thread_ms(session, work):
    before = spent_ms(session)
    work()
    return spent_ms(session) - before


def measure(page, session, flow):
    session.send("Network.clearBrowserCache")
    cold = opening_ms(page, flow)
    warm = median(opening_ms(page, flow) for _ in range(OPENINGS))
    opening = spent_ms(session)
    builder = Builder(page, flow, None)
    builder.select("call_0")
    builder.field("URL").click()
    key = main_thread_ms(session, lambda: page.keyboard.type("a" * 20, delay=30)) / 20
    builder.save()
    x, y = middle_of(builder.step("call_0"))
    page.mouse.move(x, y)
    page.mouse.down()
    move = main_thread_ms(session, lambda: page.mouse.move(x - 120, y + 60, steps=MOVES)) / MOVES
    drop = main_thread_ms(session, page.mouse.up)
    builder.save()
    return cold, warm, opening, move, drop, key


def main(bench):
    with bench.site() as site, site.tenant() as api, sync_playwright() as playwright:
        site.serve()
        browser = chromium(playwright)
        home = f"{site.url}/t/{api.tenant}/s/{api.solution}/"
        page = browser.new_page(base_url=home, viewport={"width": 1440, "height": 900})
        join(page, api.invite_url).add_init_script(NOTE_FIRST_PAINT)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        flows = {size: api.draft(branching(size)) for size in SIZES}
        opening_ms(page, flows[SIZES[0]])  # The server compiles and compresses on first use.
        rows = [[size, *map(figure, measure(page, session, flows[size]))] for size in SIZES]
    costs = [f"CPU ms {what}" for what in ("to open", "a drag move", "a drop", "a key")]
    print_table(["Steps", "Open ms, no cache", "Open ms", *costs], rows)
