/** Formats every `<time data-style>` in the viewer's zone, and keeps it current. */
const format = (options) => new Intl.DateTimeFormat(undefined, options);
const FORMATS = {
  full: format({ dateStyle: "medium", timeStyle: "medium" }),
  date: format({ dateStyle: "medium" }),
  clock: format({ timeStyle: "medium" }),
};
const EXACT = format({ dateStyle: "full", timeStyle: "long" });
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

/** @param {Date} date */
function relative(date) {
  const seconds = (date - Date.now()) / 1000;
  if (Math.abs(seconds) > 7 * 86400) return FORMATS.date.format(date);
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (unit) return RELATIVE.format((seconds > 0 ? Math.round : Math.trunc)(seconds / size), unit);
  return seconds > 5 ? "in a moment" : "just now";
}

function update() {
  for (const time of document.querySelectorAll("time[data-style]")) {
    const date = new Date(time.dateTime);
    const text = FORMATS[time.dataset.style]?.format(date) ?? relative(date);
    if (time.textContent === text) continue;
    time.textContent = text;
    time.title = EXACT.format(date);
  }
}

update();
setInterval(update, 20_000);
new MutationObserver(update).observe(document.body, { subtree: true, childList: true, characterData: true });
