/** Writes every `<time data-style>` in the viewer's zone, and keeps it current. */
const format = (options) => new Intl.DateTimeFormat(undefined, options);
const FORMATS = {
  full: format({ dateStyle: "medium", timeStyle: "medium" }),
  date: format({ dateStyle: "medium" }),
  clock: format({ timeStyle: "medium" }),
};
const EXACT = format({ dateStyle: "full", timeStyle: "long" });
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

/** @param {Date} moment */
function relative(moment) {
  const seconds = (moment - Date.now()) / 1000;
  if (Math.abs(seconds) > 7 * 86400) return FORMATS.date.format(moment);
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (unit) return RELATIVE.format((seconds > 0 ? Math.round : Math.trunc)(seconds / size), unit);
  return seconds > 5 ? "in a moment" : "just now";
}

function write() {
  for (const time of document.querySelectorAll("time[data-style]")) {
    const moment = new Date(time.dateTime);
    const words = FORMATS[time.dataset.style]?.format(moment) ?? relative(moment);
    if (time.textContent === words) continue;
    time.textContent = words;
    time.title = EXACT.format(moment);
  }
}

write();
setInterval(write, 20_000);
new MutationObserver(write).observe(document.body, { subtree: true, childList: true, characterData: true });
