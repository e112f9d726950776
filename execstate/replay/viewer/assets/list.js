// The filters and the list of episodes.
"use strict";

const LIST_PAGE = 150;

function filtered(index, route) {
  const find = (route.find ?? "").toLowerCase();
  return index.episodes.filter((episode) =>
    ["model", "family", "group"].every((name) => !route[name] || episode[name] === route[name]) &&
    (!route.metric || Object.hasOwn(episode.hits, route.metric)) &&
    episode.cell.toLowerCase().includes(find));
}

const failuresOf = (index, episode) => Object.keys(index.failures).filter((key) => episode.hits[key]);

/** The first turn behind the chosen metric, or else of any failure. */
function offendingTurn(index, route, episode) {
  const turns = own(episode.hits, route.metric) ?? failuresOf(index, episode).flatMap((key) => episode.hits[key]);
  return turns.length ? Math.min(...turns) : episode.fork?.turn ?? 0;
}

function episodeRoute(index, route, episode) {
  const { cell, arm, seed, model, family } = episode;
  const twins = index.twins.get(JSON.stringify([cell, arm, seed])) > 1;
  return {
    cell, arm, seed, of: twins && `${model}/${family}`,
    turn: offendingTurn(index, route, episode),
    beside: !episode.fork && route.beside,
    ...filtersOf(route),
  };
}

function listPanel(index, route, episodes) {
  const go = (change) => { location.hash = link({ list: 1, ...filtersOf(route), beside: route.beside, ...change }); };
  const names = (field) => distinct(index.episodes.map((episode) => episode[field])).map((name) => [name, name]);
  const choose = (name, label, all, choices) =>
    menu(label, route[name], [["", all], ...choices], (value) => go({ [name]: value }));
  const models = names("model");
  const rows = h("nav.rows");
  const more = h("button", { onclick: () => extend(rows.children.length + 3 * LIST_PAGE) }, "Show more");
  function extend(count) {
    rows.append(...episodes.slice(rows.children.length, count).map((e) => listRow(index, route, e, models.length > 1)));
    more.hidden = rows.children.length >= episodes.length;
  }
  extend(LIST_PAGE);
  const elements = [
    h("div.filters",
      models.length > 1 && choose("model", "Model", "All models", models),
      choose("family", "Family", "All families", names("family")),
      choose("group", "Arm", "All arms", Object.entries(index.arms)),
      choose("metric", "Failure", "Any outcome", Object.entries(index.metrics)),
      h("input", { type: "search", placeholder: "Cell", "aria-label": "Cell", value: route.find,
        onchange: (event) => go({ find: event.target.value.trim() }) }),
      h("p.count.quiet", `${episodes.length.toLocaleString("en")} episode${episodes.length === 1 ? "" : "s"}`)),
    h("div.scroll", rows, more),
  ];
  function mark(episode) {
    const position = episodes.indexOf(episode);
    extend(position + 10);
    rows.querySelector(".current")?.classList.remove("current");
    rows.children[position]?.classList.add("current");
    rows.children[position]?.scrollIntoView({ block: "nearest" });
  }
  return { elements, mark };
}

function listRow(index, route, episode, withModel) {
  const fork = episode.fork && `turn ${episode.fork.turn}, repeat ${episode.fork.repeat}`;
  const details = [withModel && episode.model, episode.seed && `seed ${episode.seed}`, fork, episode.ending];
  return h("a.row", { href: link(episodeRoute(index, route, episode)) },
    h("b", episode.cell), h("span.arm", armLabel(index, episode)),
    h("span.quiet", details.filter(Boolean).join(" · ")),
    h("span.tags", failuresOf(index, episode).map((key) => h(`span.tag.${index.failures[key]}`, key))));
}
