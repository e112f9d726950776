// Routing and keys. The address holds all the state, so every turn has a link.
"use strict";

const [bar, list, page] = ["bar", "list", "page"].map((id) => document.getElementById(id));
const replace = (element, content) => { element.replaceChildren(); fill(element, {}, [content]); };
let panel = null;
let shown = null;

async function show(index) {
  const [route, address] = [readRoute(), location.hash];
  const isTable = !route.cell && !route.list;
  replace(bar, [
    h("b", "execstate"), h("span.quiet", index.name),
    h(isTable ? "a.tab.current" : "a.tab", { href: "#" }, index.title),
    h(isTable ? "a.tab" : "a.tab.current", { href: "#list=1" }, "Episodes"),
    !isTable && h("span.keys.quiet", "← → turn  ·  ↑ ↓ episode  ·  f next failure"),
  ]);
  list.hidden = isTable;
  document.title = `${route.cell ?? index.title} · ${index.name}`;
  if (isTable) {
    shown = null;
    return replace(page, tablePage(index));
  }
  const episodes = filtered(index, route);
  const filters = link({ ...filtersOf(route), beside: route.beside });
  if (panel?.filters !== filters) {
    panel = { filters, ...listPanel(index, route, episodes) };
    replace(list, panel.elements);
  }
  if (!route.cell && episodes.length) return location.replace(link(episodeRoute(index, route, episodes[0])));
  const episode = index.episodes.find((e) => e.cell === route.cell && e.arm === route.arm &&
    (route.seed === undefined || `${e.seed}` === route.seed) && (!route.of || route.of === `${e.model}/${e.family}`));
  try {
    if (!episode) throw new Error(route.cell ? "There is no such episode here." : "No episode here matches these filters.");
    panel.mark(episode);
    const view = await episodePage(index, route, episode);
    if (address !== location.hash) return;
    const scroll = shown?.episode === episode ? page.scrollTop : 0;
    shown = { ...view, episode, episodes };
    replace(page, view.elements);
    page.scrollTop = scroll;
  } catch (error) {
    shown = null;
    replace(page, h("p.fault", error.message));
  }
}

function onKey(index, event) {
  if (!shown || event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  const route = readRoute();
  const { length, failures, episodes, episode } = shown;
  const clamp = (turn) => Math.max(0, Math.min(length - 1, turn));
  // The address may be ahead of the page while a key is held down.
  const number = clamp(Number(route.turn) || 0);
  const turn = own({
    ArrowLeft: number - 1, ArrowRight: number + 1, Home: 0, End: length - 1,
    f: failures.find((at) => at > number) ?? failures[0],
  }, event.key);
  const neighbour = episodes[episodes.indexOf(episode) + own({ ArrowUp: -1, ArrowDown: 1 }, event.key)];
  if (turn !== undefined) location.replace(link({ ...route, turn: clamp(turn) }));
  else if (neighbour) location.replace(link(episodeRoute(index, route, neighbour)));
  else return;
  event.preventDefault();
}

load("index").then((index) => {
  // Outside records may use one cell id under several models or families.
  index.twins = new Map();
  for (const { cell, arm, seed } of index.episodes) {
    const name = JSON.stringify([cell, arm, seed]);
    index.twins.set(name, (index.twins.get(name) ?? 0) + 1);
  }
  addEventListener("hashchange", () => show(index));
  addEventListener("keydown", (event) => onKey(index, event));
  show(index);
}, (error) => replace(page, h("p.fault", error.message)));
