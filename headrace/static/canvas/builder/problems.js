// The draft's problems as a list, as badges on steps, and as a count in the toolbar.

import { el, icon, replace } from "../dom.js";
import { boxOf, titleOf } from "../graph/model.js";
import { choose } from "./popup.js";

const TONES = { error: ["danger", "circle-alert"], warning: ["warn", "triangle-alert"] };

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** With `draft`, the step is named by its title. */
export function row({ severity, step, field, message }, draft) {
  const [tone, name] = TONES[severity];
  const box = draft && step && boxOf(draft.flow, step);
  const named = box?.size ? titleOf(box, draft.lookOf(step)) : (step ?? "The flow");
  const where = [named, field?.replace(/^config\./, "")].filter(Boolean).join(" · ");
  return el(
    `span.problem.tone-${tone}`,
    {},
    icon(name),
    el("span", {}, el("strong", {}, where), el("span", {}, message)),
  );
}

/** The errors, each a button that goes to its field. */
export function problemList(draft, panel, heading, leave) {
  const item = (problem) =>
    el(
      "button.option",
      { type: "button", onclick: () => (leave(), panel.showProblem(problem)) },
      row(problem, draft),
    );
  return el("div.problem-list", {}, el("p.strong", {}, heading), draft.errors.map(item));
}

export function showProblemsOn(draft, graph, samples, panel, counter) {
  const badge = () => {
    const byStep = Map.groupBy(draft.findings.problems, (problem) => problem.step);
    for (const [id, card] of graph.cards) {
      const [own, pinned] = [byStep.get(id) ?? [], samples.pins.has(id)];
      const messages = own.map((problem) => problem.message).join("\n");
      if ((card.badged ?? "false") === pinned + messages) continue;
      card.badged = pinned + messages;
      const [tone, name] = TONES[own[0]?.severity] ?? [];
      const count =
        tone &&
        el(
          `span.tone-${tone}`,
          { title: messages, "data-problems": true },
          icon(name),
          own.length,
          el("span.visually-hidden", {}, own.length > 1 ? " problems" : " problem"),
        );
      replace(
        card.badges,
        pinned && el("span.tone-accent", {}, icon("pin"), "Pinned"),
        count,
        card.markElement,
      );
    }
  };
  const count = () => {
    const {
      errors,
      findings: { problems },
    } = draft;
    const [tone, name] = TONES[problems[0]?.severity] ?? ["ok", "circle-check"];
    counter.className = `button ghost small problem-count tone-${tone}`;
    counter.disabled = !problems.length;
    replace(
      counter,
      icon(name),
      errors.length
        ? counted(errors.length, "problem")
        : problems.length
          ? counted(problems.length, "warning")
          : "No problems",
    );
  };
  counter.addEventListener("click", () => {
    const { right, bottom } = counter.getBoundingClientRect();
    choose({ label: "Search problems", x: right - 340, y: bottom + 4 }, (query) =>
      draft.findings.problems
        .filter(({ step, message }) => `${step} ${message}`.toLowerCase().includes(query))
        .map((problem) => ({ content: row(problem, draft), pick: () => panel.showProblem(problem) })),
    );
  });
  graph.addEventListener("drawn", badge);
  samples.addEventListener("change", badge);
  draft.on("findings", count);
  badge();
  count();
}
