// The buttons of one screen. Each keeps its place for as long as the screen is on show.

import { $, make } from "./dom.js";

const HOLD_MS = 350; // a finger or key that rests for this long is held, and is no tap or swipe
const REPEAT_MS = 40; // eva takes a key for let go after three times this
const SWIPE_PX = 8;

const places = new Map(); // by key: the button, and the action that it was made for
let hold = null; // the one nudge that is down

function letGo() {
  clearInterval(hold?.timer);
  if (hold?.repeating) hold.hand.release();
  hold = null;
}

// A held nudge is sent again and again, so that the robot also stops if the link stalls.
// `by` is the key's code, or where the finger came down.
export function holdDown(action, hand, by) {
  letGo();
  const nudge = () => hand.choose(action);
  const repeat = () => {
    Object.assign(hold, { repeating: true, timer: setInterval(nudge, REPEAT_MS) });
    nudge();
  };
  hold = { ...by, action, hand, nudge, timer: setTimeout(repeat, HOLD_MS) };
}

// A finger's tap is sent when it lifts, so that a swipe sends none.
addEventListener("pointermove", ({ clientX, clientY }) => {
  const allowed = hold?.repeating ? 3 * SWIPE_PX : SWIPE_PX;
  if (hold?.at && Math.hypot(clientX - hold.at[0], clientY - hold.at[1]) > allowed) letGo();
});
addEventListener("pointerup", () => {
  if (hold?.at && !hold.repeating) hold.nudge();
  letGo();
});
// macOS reports no key's release while Command is down.
addEventListener("keydown", ({ metaKey }) => metaKey && letGo());
addEventListener("keyup", ({ code }) => code === hold?.code && letGo());
for (const type of ["pointercancel", "blur", "contextmenu"]) {
  addEventListener(type, (event) => event.defaultPrevented || letGo());
}

function button(action, hand) {
  const keys = make("kbd", {}, action.keys.join("/"));
  const element = make("button", { className: action.role }, action.label, keys);
  element.dataset.key = action.keys[0] ?? "";
  if (action.role === "nudge") {
    element.onpointerdown = ({ button, clientX, clientY }) => {
      if (button === 0 && !element.disabled) holdDown(action, hand, { at: [clientX, clientY] });
    };
    element.oncontextmenu = (event) => event.preventDefault();
  } else {
    element.onclick = (event) => hand.choose(action, event);
  }
  return element;
}

// Each of `keys` gets a place, which stays empty until its action is on offer.
export function clearButtons(keys = []) {
  letGo();
  places.clear();
  for (const key of keys) places.set(key, { element: make("button", { className: "unused" }) });
  $("#pedals").replaceChildren();
  $("#others").replaceChildren(...[...places.values()].map(({ element }) => element));
}

// An action that has gone leaves a gap, and a new one with no place goes to the end.
export function drawButtons(actions, hand, enabled) {
  if (hold && !(enabled && actions.some(({ id }) => id === hold.action.id))) letGo();
  const offered = new Map(actions.map((action) => [action.keys[0] ?? action.id, action]));
  for (const [key, action] of offered) {
    const madeFor = JSON.stringify(action);
    const old = places.get(key);
    if (old?.madeFor === madeFor) continue; // a button must outlive the finger on it
    const element = button(action, hand);
    if (old) old.element.replaceWith(element);
    else $(action.role === "main" ? "#pedals" : "#others").append(element);
    places.set(key, { element, madeFor });
  }
  for (const [key, { element }] of places) {
    element.classList.toggle("gone", !offered.has(key));
    element.disabled = !enabled || !offered.has(key);
  }
}
