// The first page: Table 3, or the fork report. Its figures arrive formatted.
"use strict";

function tablePage(index) {
  const blocks = index.sections.map((section) => section.blocks.map(tableBlock));
  return index.sections.map((section, i) => h("section.overview",
    h("h1", section.heading),
    h("p.quiet", section.hint ?? "Click an entry to list the episodes behind it, each at the turn that counts."),
    blocks[i].length > 1 && h("nav.jumps", h("span.quiet", "Jump to"), section.blocks.map((block, j) =>
      h("button", { onclick: () => { blocks[i][j].scrollIntoView(); blocks[i][j].focus({ preventScroll: true }); } }, block.title))),
    section.terms && h("dl.terms", section.terms.map(([term, meaning]) => [h("dt", term), h("dd", meaning)])),
    h("p.notes", section.notes),
    h("div.blocks", blocks[i])));
}

/** This is the page's only markup from the server, whose table renderer has escaped all text. */
function tableBlock(block) {
  const card = h("div.card", { tabindex: -1 });
  if (block.image) return fill(card, {}, [h("img.chart", { src: block.image, alt: "A chart of the table's figures" })]);
  card.innerHTML = block.html;
  const table = card.querySelector("table");
  card.prepend(h("div.wide", table));
  return card;
}
