// Draws the view that eva sends, and sends back presses, each for the screen that was on show.

import { clearButtons, drawButtons, holdDown } from "./buttons.js";
import { Control } from "./control.js";
import { $, make } from "./dom.js";
import { pictures } from "./live.js";

const SETTLE_MS = 400;
const WATCHING = { watches: "Another page is in control.", free: "No page is in control." };

const control = new Control({ draw, lost });
const hand = { choose, release: () => control.release() };
let view = null;
let settling = null; // a timer. Until it ends, a press would have been meant for what came before.
let typing = null; // the action whose text box is open, and its screen
let audio;

// Presses

const ready = () => view !== null && !settling && !typing;
const inControl = () => view?.role === "controls";

function wake() {
  audio ??= new AudioContext(); // browsers allow sound only after a gesture
  navigator.wakeLock?.request().catch(() => {});
}

function choose(action, event) {
  if (!ready() || !inControl()) return;
  if (action.text === null) {
    control.press(action, view.number, event);
  } else {
    typing = { action, screen: view.number };
    $("#question").textContent = action.label;
    $("#answer").value = action.text;
    $("#box").hidden = false;
    $("#answer").focus();
    drawControls();
  }
  wake();
}

function closeBox() {
  typing = null;
  $("#box").hidden = true;
  if (!settling) settle(SETTLE_MS); // the Enter that saved a text confirms nothing
  drawControls();
}

function stop() {
  control.stop();
  if (!view) $("#heard").textContent = "Stop will be sent as soon as the link is back";
  wake();
}

function settle(ms) {
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    drawControls();
  }, ms);
}

$("#box").onsubmit = (event) => {
  event.preventDefault();
  if (!view || view.screen === "ended") {
    $("#heard").className = "";
    $("#heard").textContent = "Not saved, as eva is not connected";
    return;
  }
  control.save(typing.action, typing.screen, $("#answer").value);
  closeBox();
};
$("#cancel").onclick = closeBox;
$("#stop").onpointerdown = $("#stop").onclick = stop;
$("#take").onclick = () => control.takeControl();

addEventListener("keydown", (event) => {
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  const inBox = $("#box").contains(event.target);
  if (key === "space" && (!inBox || view?.tone === "moving")) stop();
  if (typing && key === "escape") return closeBox();
  if (inBox && typing) {
    if (event.repeat && key === typing.action.keys[0]) event.preventDefault(); // it opened the box
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const action = view?.actions.find(({ keys }) => keys.includes(key));
  // Space and Enter must never click whichever button was last touched.
  if (action || key === "space" || key === "enter") event.preventDefault();
  if (!action || event.repeat) return;
  if (action.role === "nudge" && ready()) holdDown(action, hand, { code: event.code });
  choose(action, event);
});

// The view

function beep(hertz, seconds) {
  if (!audio) return;
  const tone = new OscillatorNode(audio, { frequency: hertz });
  tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + seconds);
}

function step({ name, criterion, reached, time_s }) {
  const when = time_s === null ? "" : ` at ${time_s.toFixed(1)} s`;
  const parts = [make("b", {}, name + when), make("span", {}, criterion)];
  return make("li", { className: reached ? "reached" : "" }, ...parts);
}

// A tablet shows no scroll bar, so whatever hides some of its text says so.
const scrollers = ["main", "#task", "#facts", "#steps"].map((name) => $(name));
function cueScrolling() {
  for (const box of scrollers) box.classList.remove("more");
  const hiding = scrollers.filter((box) => {
    const below = box.scrollHeight - box.clientHeight - box.scrollTop;
    return below > 8 && getComputedStyle(box).overflowY === "auto";
  });
  for (const box of hiding) box.classList.add("more");
}
const resizing = new ResizeObserver(cueScrolling);
for (const box of scrollers) {
  resizing.observe(box);
  box.onscroll = cueScrolling;
}

function drawControls() {
  drawButtons(view?.actions ?? [], hand, ready() && inControl());
  const watching = view !== null && !inControl() && view.screen !== "ended";
  $("#watching").hidden = !watching;
  $("#pedals").hidden = watching;
  $("#take").disabled = !ready();
  if (watching) $("#watching p").textContent = `${WATCHING[view.role]} This page watches, and can stop.`;
}

function draw(next) {
  const before = view;
  const changed = (key) => JSON.stringify(next[key]) !== JSON.stringify(before?.[key]);
  view = next;
  Object.assign(document.body.dataset, { tone: next.tone, screen: next.screen, frozen: next.frozen });
  for (const key of ["title", "headline", "notice"].filter(changed)) $(`#${key}`).textContent = next[key];
  $("#clock").textContent = next.clock_s ? `${next.clock_s.join(" / ")} s` : "";
  $("#heard").textContent = next.feedback;
  $("#heard").className = next.feedback.startsWith("Heard") ? "taken" : "";
  if (changed("facts")) {
    const facts = next.facts.flatMap(([label, text]) => [make("dt", {}, label), make("dd", {}, text)]);
    $("#facts").replaceChildren(...facts);
  }
  if (changed("steps")) $("#steps").replaceChildren(...next.steps.map(step));
  // This is timed from when the person could first see the screen, however late it came.
  if (changed("number") || inControl() !== (before?.role === "controls")) {
    clearButtons(next.places);
    settle(1000 * next.settle_s);
  }
  drawControls();
  if (changed("number")) for (const box of scrollers) box.scrollTop = 0;
  if (["number", "facts", "steps"].some(changed)) cueScrolling();
  if (before?.tone === "moving" && changed("tone")) beep(330, 0.35);
  else if (before && changed("heard")) beep(880, 0.08);
}

function lost() {
  if (!view) return;
  if (view.screen !== "ended") {
    Object.assign(document.body.dataset, { tone: "lost", frozen: true });
    $("#headline").textContent = "Not connected to eva";
    $("#clock").textContent = $("#heard").textContent = "";
    $("#notice").textContent = inControl()
      ? "The link is down, or eva was killed. The robot stops when the page in control is lost."
      : "The link is down, or eva was killed. The robot may be moving, and this page cannot stop it.";
  }
  view = null;
  clearButtons();
  drawControls();
  pictures.drop();
}
