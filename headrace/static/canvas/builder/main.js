// Puts the Builder tab together.

import { ApiError, SOLUTION } from "../api.js";
import "../graph/flow-graph.js";
import { boxesOf, TRIGGER } from "../graph/model.js";
import { parse } from "../json.js";
import { Adding } from "./adding.js";
import { Assist } from "./assist.js";
import { Assistant } from "./assistant.js";
import { Commands, withErrorToast } from "./commands.js";
import { Draft } from "./draft.js";
import { Gestures } from "./gestures.js";
import { addMinimap } from "./minimap.js";
import { Panel } from "./panel.js";
import { showProblemsOn } from "./problems.js";
import { publisher } from "./publishing.js";
import { Samples } from "./samples.js";
import { Saver } from "./saving.js";
import { Testing } from "./testing.js";
import { YamlView } from "./yaml-view.js";

const find = (selector) => document.querySelector(selector);
const start = JSON.parse(find("#builder-start").textContent);
const [api, asked] = [`${SOLUTION}/flows/${start.slug}`, new URLSearchParams(location.search)];

const graph = find(".builder flow-graph");
const draft = new Draft(parse(find("#builder-draft").textContent), api, start);
const draw = () => {
  graph.show(draft.flow, draft.lookOf);
  find("#first-step").hidden = graph.cards.size > 1 || !draft.editable;
};
draft.on("change findings", draw);
draw();

const samples = new Samples(draft, start.run, asked.has("run"));
const yaml = new YamlView(draft, find(".yaml-view"));
const tools = { draft, graph, samples, showView, reference: `${start.home}/reference` };
const panel = (tools.panel = new Panel(draft, find(".panel"), tools));
const adding = (tools.adding = new Adding(draft, graph, panel, samples));
const commands = (tools.commands = new Commands(draft, graph, adding, panel));
const testing = (tools.testing = new Testing(draft, graph, samples, panel, `${start.home}/runs`));
tools.assist = new Assist(draft, samples, testing.open);
showProblemsOn(draft, graph, samples, panel, find("#problem-count"));
addMinimap(graph);

function remember(name, value) {
  const address = new URL(location);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  history.replaceState(history.state, "", address);
}

/** Gives whether the view shows: YAML that cannot be read may keep the person there. */
async function showView(view) {
  if (view === "canvas" && !yaml.element.hidden && !(await yaml.close())) return false;
  graph.hidden = view === "yaml";
  find(".builder").dataset.showing = view;
  for (const each of document.querySelectorAll("[data-view]"))
    each.setAttribute("aria-pressed", each.dataset.view === view);
  remember("view", view === "yaml" && view);
  if (view === "yaml" && yaml.element.hidden) await yaml.open();
  return true;
}

draft.on("select", () => {
  graph.selected = draft.selection;
  graph.notes.forEach(({ element }, index) => element.classList.toggle("selected", index === draft.aside));
  remember("step", panel.id);
});
graph.addEventListener("step-select", ({ detail: id, adds, byKey }) => {
  const others = draft.selection.filter((each) => each !== id);
  draft.select(!adds ? [id] : others.length < draft.selection.length ? others : [...others, id]);
  graph.reveal(id);
  if (byKey && !adds) panel.focus();
});

const actions = {
  variables: () => draft.select([], "variables"),
  canvas: () => showView("canvas"),
  yaml: withErrorToast(() => showView("yaml")),
};
if (draft.editable) {
  const saver = new Saver(draft, start.revision);
  const onceRead = (command) => async () => !assistant.insists() && (await yaml.read()) && command();
  const [test, publish] = [testing.open, publisher(draft, saver, panel)].map(onceRead);
  const savedRevision = async () => {
    if ((await yaml.read()) && (await saver.flush())) return saver.revision;
    throw new ApiError("The draft is not saved yet.", 0);
  };
  const { home, slug } = start;
  const assistant = new Assistant(draft, graph, { showView, test, publish, savedRevision, home, slug });
  Object.assign(actions, {
    assistant: assistant.toggle,
    add: adding.offerUsual,
    undo: draft.undo,
    redo: draft.redo,
    tidy: commands.tidy,
    note: commands.addNote,
    test,
    publish,
  });
  new Gestures(draft, graph, adding);
  adding.dock(find(".palette"));
  commands.listen({ "Ctrl+enter": test, "Ctrl+i": assistant.toggle, "Ctrl+s": () => saver.flush() });
  draft.on("change", () => {
    find("[data-do=undo]").disabled = !draft.past.length;
    find("[data-do=redo]").disabled = !draft.future.length;
  });
}
for (const each of document.querySelectorAll("[data-do]"))
  each.addEventListener("click", () => actions[each.dataset.do]());

if (boxesOf(draft.flow).has(asked.get("step"))) draft.select([asked.get("step")]);
else if (graph.cards.size === 1) draft.select([TRIGGER]);
if (asked.has("run"))
  testing.follow(start.run, "Data of a run", undefined, ({ error }) => panel.showResult(error?.step));
if (asked.get("view") === "yaml") actions.yaml();
