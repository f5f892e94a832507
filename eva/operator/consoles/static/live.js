// Pictures and plots. They have a socket of their own, so a stop never waits behind one.

import { $, make } from "./dom.js";
import { Link } from "./link.js";

const LIVE_MS = 2000; // pictures that are older than this are marked
const SVG = "http://www.w3.org/2000/svg";

let ageing;

function drawPictures({ pictures, reference }) {
  const shelf = $("#pictures");
  const names = JSON.stringify([pictures.map(([name]) => name), Boolean(reference)]);
  if (shelf.dataset.names !== names) {
    shelf.dataset.names = names;
    const figure = ([name]) => make("figure", {}, make("img", { alt: name }), make("figcaption", {}, name));
    shelf.replaceChildren(...pictures.map(figure));
    if (reference) shelf.querySelector("img")?.after(make("img", { id: "reference", alt: "reference" }));
  }
  pictures.forEach(([, source], index) => (shelf.children[index].firstChild.src = source));
  const overlay = $("#reference");
  $("#blend").hidden = !overlay;
  if (overlay) {
    overlay.src = reference;
    overlay.style.opacity = $("#blend input").value / 100;
  }
}

function plot({ title, lines }) {
  const points = lines.flat();
  const range = (axis) => [Math.min, Math.max].map((pick) => pick(...points.map((p) => p[axis])));
  const [[start, end], [low, high]] = [range(0), range(1)];
  const place = ([x, y]) => `${(x - start) / (end - start || 1)},${(high - y) / (high - low || 1)}`;
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  for (const line of lines) {
    svg.prepend(document.createElementNS(SVG, "polyline"));
    svg.firstChild.setAttribute("points", line.map(place).join(" "));
  }
  const span = points.length ? `: ${low.toPrecision(3)} to ${high.toPrecision(3)}` : "";
  return make("figure", {}, make("figcaption", {}, title + span), svg);
}

export const pictures = new Link("pictures", {
  opened: () => pictures.send("more"),
  heard(live) {
    drawPictures(live);
    $("#plots").replaceChildren(...live.plots.map(plot));
    $("#pictures").classList.remove("old");
    clearTimeout(ageing);
    ageing = setTimeout(() => $("#pictures").classList.add("old"), LIVE_MS);
    requestAnimationFrame(() => pictures.send("more")); // a hidden page asks for none
  },
});
