// One episode, or two of one cell side by side.
"use strict";

const ALONE = "(alone)";

function siblingsOf(index, episode) {
  const samePoint = (other) => !episode.fork ||
    ["arm", "turn", "repeat"].every((name) => other.fork[name] === episode.fork[name]);
  return index.episodes.filter((other) => other !== episode &&
    ["model", "family", "cell", "seed"].every((name) => other[name] === episode[name]) && samePoint(other));
}

/** A fork stands beside its control unless the route says otherwise. */
function partnerOf(siblings, route) {
  return siblings.find((other) => (route.beside ? other.arm === route.beside : other.fork?.kind === "control"));
}

function partingTurn([one, other]) {
  const length = Math.min(one.data.turns.length, other.data.turns.length);
  return one.data.turns.slice(0, length).findIndex((turn, i) => turn.action !== other.data.turns[i].action);
}

async function episodePage(index, route, episode) {
  const siblings = siblingsOf(index, episode);
  const partner = partnerOf(siblings, route);
  const sides = await Promise.all([episode, partner].filter(Boolean).map(async (side) =>
    ({ episode: side, label: armLabel(index, side), data: await load(side.key) })));
  const length = Math.max(...sides.map((side) => side.data.turns.length));
  const number = Math.max(0, Math.min(length - 1, Math.trunc(Number(route.turn)) || 0));
  const parting = partner ? partingTurn(sides) : -1;
  const choices = [[ALONE, "Compare with…"], ...siblings.map((other) => [other.arm, `Beside ${armLabel(index, other)}`])];
  const panels = sides.map((side) => new TurnPanels(side.episode, side.data, number));
  const elements = [
    h("div.heading",
      h("h1", episode.cell),
      h("span.quiet", `${episode.family} · seed ${episode.seed} · model ${episode.model}`),
      partner && (parting < 0 ? h("span.quiet", "Both take the same actions.")
        : h("a.tag.parted", { href: link({ ...route, turn: parting }) }, `They part at turn ${parting}`)),
      siblings.length > 0 && menu("Compare with", partner?.arm ?? ALONE, choices,
        (beside) => { location.hash = link({ ...route, beside }); })),
    h("p.instruction", sides[0].data.instruction),
    h("div.timelines", sides.map((side) => timeline(side, route, number, parting))),
    panels.map((side) => side.data.error && h("section.card.error",
      h("p", h("span.tag.failed", "error"), ` ${side.data.error}`), side.callList(side.data.unfinished))),
    h(partner ? "div.panels.pair" : "div.panels.single", panels.map((side, i) => side.all(partner && sides[i].label))),
  ];
  const failures = sides[0].data.turns.flatMap((turn, i) => (turn.marks.some((m) => m.kind !== "departure") ? [i] : []));
  return { elements, number, length, failures };
}

function timeline({ label, data }, route, number, parting) {
  const chips = data.turns.map((turn, i) => {
    const failure = turn.marks.find((mark) => mark.kind !== "departure");
    const verb = turn.action.split("(")[0];
    const classes = [failure?.kind, !turn.ok && "failed", i === number && "current",
      (i === parting || i === data.fork?.turn) && "parted"].filter(Boolean);
    return h(["a.chip", ...classes].join("."), {
      href: link({ ...route, turn: i }),
      title: [turn.action, turn.outcome, ...turn.marks.map((mark) => mark.label)].filter(Boolean).join(" · "),
    }, h("b", failure ? `${i} ${failure.key}` : i), { navigate: "go", pick_and_place: "place" }[verb] ?? verb);
  });
  return [h("span.arm", label), h("div.chips", chips, h("span.ending", data.ending))];
}
