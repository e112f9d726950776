// The first page: Table 3, or the fork report. Its figures arrive formatted.
"use strict";

function tablePage(index) {
  const blocks = index.sections.map((section) => section.blocks.map(tableBlock));
  return index.sections.map((section, i) => h("section.overview",
    h("h1", section.heading),
    h("p.quiet", "Click an entry to list the episodes behind it, each at the turn that counts."),
    blocks[i].length > 1 && h("nav.jumps", h("span.quiet", "Jump to"), section.blocks.map((block, j) =>
      h("button", { onclick: () => { blocks[i][j].scrollIntoView(); blocks[i][j].focus({ preventScroll: true }); } }, block.title))),
    section.terms && h("dl.terms", section.terms.map(([term, meaning]) => [h("dt", term), h("dd", meaning)])),
    h("p.notes", section.notes),
    h("div.blocks", blocks[i])));
}

function tableBlock(block) {
  return h("div.card", { tabindex: -1 },
    h("div.wide", h("table",
      h("thead", h("tr", h("th", block.title), block.columns.map((name) => h("th", name)))),
      h("tbody", block.rows.map((row) => h(row.rule ? "tr.rule" : "tr",
        h("th", { title: row.hint }, row.label),
        row.entries.map(tableEntry)))))),
    block.note && h("p.verdict", block.note));
}

function tableEntry(entry) {
  const href = entry.query && link({ list: 1, ...entry.query });
  return h("td", h(`${href ? "a" : "span"}.entry.${entry.marks?.includes("*") ? "marked" : ""}`,
    { href, title: entry.hint },
    h("span.value", entry.value), h("span.stars", entry.marks), h("span.fraction", entry.fraction),
    entry.below && h("span.below", entry.below)));
}
