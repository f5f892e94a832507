// Draws the view that eva sends, and sends back presses. All text goes in as text.

const BEAT_MS = 400;
const SILENCE_MS = 3000;
const REPEAT_MS = 80;
const NORMAL_CLOSURE = 1000;
const SVG = "http://www.w3.org/2000/svg";

const $ = (selector) => document.querySelector(selector);
let view = null;
let control, heardAt, audio, repeating;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function connect(name, onopen, onmessage, onclose = () => {}) {
  const socket = new WebSocket(new URL(name, location.href.replace(/^http/, "ws")));
  socket.onopen = () => onopen(socket);
  socket.onmessage = (event) => onmessage(JSON.parse(event.data), socket);
  socket.onclose = (event) => {
    onclose(event);
    setTimeout(() => connect(name, onopen, onmessage, onclose), 1000);
  };
}

// Presses

function send(message) {
  if (control?.readyState === WebSocket.OPEN) control.send(JSON.stringify(message));
}

function press(name, text = null) {
  audio ??= new AudioContext(); // browsers allow sound only after a gesture
  navigator.wakeLock?.request().catch(() => {});
  send({ press: name, text });
}

function choose(action) {
  if (action.text === null) return press(action.id);
  $("#question").textContent = action.label;
  $("#answer").value = action.text;
  $("dialog").returnValue = "";
  $("dialog").onclose = () => $("dialog").returnValue && press(action.id, $("#answer").value);
  $("dialog").showModal();
}

function beat() {
  send(document.hidden ? "hidden" : "here");
  if (view && !document.hidden && performance.now() - heardAt > SILENCE_MS) {
    control.close();
    lose();
  }
}

$("#stop").onpointerdown = $("#stop").onclick = () => press("space");

addEventListener("keydown", (event) => {
  if ($("dialog").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  const action = view?.actions.find(({ keys }) => keys.includes(key));
  // Space and Enter must never click whichever button was last touched.
  if (action || key === "space" || key === "enter") event.preventDefault();
  if (key === "space") press(key);
  else if (action && (!event.repeat || action.role === "nudge")) choose(action);
});
for (const type of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(type, () => clearInterval(repeating));
}
document.addEventListener("visibilitychange", () => {
  heardAt = performance.now();
  beat();
});

// The view

function beep(hertz, seconds) {
  if (!audio) return;
  const tone = new OscillatorNode(audio, { frequency: hertz });
  tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + seconds);
}

function button(action, armed) {
  const keys = make("kbd", {}, action.keys.join("/"));
  const element = make("button", { className: action.role, disabled: !armed }, action.label, keys);
  element.dataset.key = action.keys[0];
  if (action.role !== "nudge") {
    element.onclick = () => choose(action);
    return element;
  }
  element.onpointerdown = () => {
    clearInterval(repeating);
    choose(action);
    repeating = setTimeout(() => (repeating = setInterval(choose, REPEAT_MS, action)), 300);
  };
  return element;
}

function step({ name, criterion, reached, time_s }) {
  const when = time_s === null ? "" : ` at ${time_s.toFixed(1)} s`;
  const parts = [make("b", {}, name + when), make("span", {}, criterion)];
  return make("li", { className: reached ? "reached" : "" }, ...parts);
}

function draw(next) {
  const changed = (key) => JSON.stringify(next[key]) !== JSON.stringify(view?.[key]);
  Object.assign(document.body.dataset, { tone: next.tone, screen: next.screen });
  for (const key of ["title", "headline", "notice"]) $(`#${key}`).textContent = next[key];
  $("#clock").textContent = next.clock_s ? `${next.clock_s.join(" / ")} s` : "";
  $("#heard").textContent = next.heard[1] && `Heard: ${next.heard[1]}`;
  const facts = next.facts.flatMap(([label, text]) => [make("dt", {}, label), make("dd", {}, text)]);
  $("#facts").replaceChildren(...facts);
  $("#steps").replaceChildren(...next.steps.map(step));
  if (changed("actions") || changed("armed")) { // a button must outlive the finger on it
    const buttons = (main) =>
      next.actions.filter(({ role }) => (role === "main") === main).map((a) => button(a, next.armed));
    $("#pedals").replaceChildren(...buttons(true));
    $("#others").replaceChildren(...buttons(false));
  }
  if (changed("screen")) clearInterval(repeating);
  if (next.tone === "moving") $("dialog").close(); // it would cover Stop, and swallow Space
  if (view?.tone === "moving" && changed("tone")) beep(330, 0.35);
  else if (view && changed("heard")) beep(880, 0.08);
  view = next;
}

function lose(event) {
  if (!view) return;
  const ended = event?.code === NORMAL_CLOSURE;
  view = null;
  document.body.dataset.tone = "lost";
  $("#headline").textContent = ended ? "eva has ended" : "Not connected to eva";
  $("#clock").textContent = "";
  $("#notice").textContent = ended
    ? "Its terminal says whether the work is done or paused."
    : "The link is down. With no page, the robot holds.";
}

// Pictures and plots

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

connect(
  "control",
  (socket) => {
    control = socket;
    beat();
  },
  (message) => {
    heardAt = performance.now();
    if (message) draw(message);
  },
  lose,
);
connect(
  "pictures",
  (socket) => socket.send("more"),
  (live, socket) => {
    drawPictures(live);
    $("#plots").replaceChildren(...live.plots.map(plot));
    requestAnimationFrame(() => socket.send("more")); // a hidden page asks for none
  },
);
setInterval(beat, BEAT_MS);
