// Building elements, loading data and making links. Text only ever becomes a text node.
"use strict";

const FILTERS = ["model", "family", "group", "metric", "find"];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** h("a.chip", {href}, "text"): the attributes may be left out. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const loaded = new Map();
const arrived = new Map();

/** Each data script calls this. */
function receive(name, data) {
  arrived.set(name, data);
}

function load(name) {
  if (!loaded.has(name)) {
    loaded.set(name, new Promise((resolve, reject) => {
      const settle = () => {
        const data = arrived.get(name);
        if (data && !data.fault) return resolve(data);
        loaded.delete(name);
        reject(new Error(data?.fault ?? "This could not be loaded. Has the viewer been stopped?"));
      };
      document.head.append(h("script", { src: `data/${name}.js`, onload: settle, onerror: settle }));
    }));
  }
  return loaded.get(name);
}

const readRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function link(route) {
  const given = Object.entries(route).filter(([, value]) => value || value === 0);
  return `#${new URLSearchParams(given)}`;
}

const filtersOf = (route) => Object.fromEntries(FILTERS.map((name) => [name, route[name]]));
const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
const armLabel = (index, episode) => own(index.arms, episode.group) ?? episode.group;
const distinct = (values) => [...new Set(values)];

function menu(label, value, choices, onchange) {
  return h("select", { "aria-label": label, onchange: (event) => {
    event.target.blur();
    onchange(event.target.value);
  } }, choices.map(([key, text]) => h("option", { value: key, selected: key === (value ?? "") }, text)));
}
