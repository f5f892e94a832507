// The buttons of one screen. Each keeps its place for as long as the screen is on show.

import { $, make } from "./dom.js";

const HOLD_MS = 350; // a finger that rests for this long holds the button, and is no swipe
const REPEAT_MS = 80;
const SWIPE_PX = 8;

const places = new Map(); // by key: the button, and the action that it was made for
let hold = null;

export function letGo() {
  clearInterval(hold?.timer);
  hold = null;
}

// A nudge is sent when the finger lifts, or again and again while it rests. A swipe sends none.
function grab(event, nudge) {
  letGo();
  if (event.button !== 0) return;
  const repeat = () => {
    Object.assign(hold, { repeating: true, timer: setInterval(nudge, REPEAT_MS) });
    nudge();
  };
  hold = { x: event.clientX, y: event.clientY, nudge, timer: setTimeout(repeat, HOLD_MS) };
}

addEventListener("pointermove", ({ clientX, clientY }) => {
  const allowed = hold?.repeating ? 3 * SWIPE_PX : SWIPE_PX;
  if (hold && Math.hypot(clientX - hold.x, clientY - hold.y) > allowed) letGo();
});
addEventListener("pointerup", () => {
  if (hold && !hold.repeating) hold.nudge();
  letGo();
});
for (const type of ["pointercancel", "blur"]) addEventListener(type, letGo);

function button(action, choose) {
  const keys = make("kbd", {}, action.keys.join("/"));
  const element = make("button", { className: action.role }, action.label, keys);
  element.dataset.key = action.keys[0] ?? "";
  if (action.role === "nudge") {
    element.onpointerdown = (event) => element.disabled || grab(event, () => choose(action));
    element.oncontextmenu = (event) => event.preventDefault();
  } else {
    element.onclick = (event) => choose(action, event);
  }
  return element;
}

export function clearButtons() {
  letGo();
  places.clear();
  for (const shelf of ["#pedals", "#others"]) $(shelf).replaceChildren();
}

// An action that has gone leaves a gap, and a new one goes to the end.
export function drawButtons(actions, choose, enabled) {
  const offered = new Map(actions.map((action) => [action.keys[0] ?? action.id, action]));
  for (const [key, action] of offered) {
    const madeFor = JSON.stringify(action);
    const old = places.get(key);
    if (old?.madeFor === madeFor) continue; // a button must outlive the finger on it
    const element = button(action, choose);
    if (old) old.element.replaceWith(element);
    else $(action.role === "main" ? "#pedals" : "#others").append(element);
    places.set(key, { element, madeFor });
  }
  for (const [key, { element }] of places) {
    element.classList.toggle("gone", !offered.has(key));
    element.disabled = !enabled || !offered.has(key);
  }
}
