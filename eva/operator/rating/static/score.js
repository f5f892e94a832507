// Plays one trial after another, and sends each score. Users' text only ever goes in as text.
const SPEEDS = [0.5, 1, 2, 4];
const STEP_S = 0.5;
const SETTLE_MS = 1500; // the last screen takes no Finish before this, so a double press ends nothing
const HERE_MS = 15000;
const $ = (id) => document.getElementById(id);

let trial = null; // null once nothing waits
let marks = []; // when each milestone was reached
let answered = false; // the rater has marked something or seen the end, so Enter means a score
let videos = [];
let queue = { waiting: [], rated: [] };
let speed = 1;
let busy = true;
let closed = false;
let settled = false;
let pointing = false; // the last input was a finger or the mouse
let name = sessionStorage.name ?? localStorage.name ?? ""; // a tab that is opened again keeps it
const skipped = new Set();
const page = sessionStorage.page ??= String(Math.random());

async function request(path, facts) {
  const body = JSON.stringify({ page, name, ...facts });
  const response = await fetch(path, { method: "POST", body, referrerPolicy: "same-origin", keepalive: true });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// One request at a time, so that a second press cannot score a trial that nobody has seen.
async function exclusively(work) {
  busy = true;
  try {
    await work();
  } catch (error) {
    $("notice").textContent = error instanceof TypeError
      ? "eva does not answer, so this was not saved. Run eva score --web again."
      : error.message;
  }
  busy = false;
  draw();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fillMenu(menu, names) {
  menu.replaceChildren(...["", ...names].map((name) => new Option(name, name)));
  menu.parentElement.hidden = !names.length;
}

async function open(number) {
  queue = await request("open", { trial: number, skipped: [...skipped] });
  trial = queue.trial;
  if (queue.given) localStorage.name ??= queue.name;
  if (document.activeElement !== $("rater")) $("rater").value = queue.name;
  if (trial) settled = false;
  else setTimeout(() => { settled = !trial; draw(); }, SETTLE_MS);
  for (const video of videos) {
    video.removeAttribute("src"); // or the browser would keep its connection and decoder
    video.load();
  }
  videos = (trial?.cameras ?? []).map((title, place) => element("video", {
    src: `trials/${trial.number}/${place}.mp4`, title, muted: true, autoplay: true, playsInline: true,
    defaultPlaybackRate: speed, playbackRate: speed,
  }));
  marks = trial?.given?.marks ?? [];
  answered = Boolean(trial?.given);
  $("videos").replaceChildren(...videos);
  $("notice").textContent = trial && !videos.length ? "This trial has no video. Press 0 if it reached nothing." : trial?.notice;
  if (trial) dress();
}

function dress() {
  $("setup").textContent = trial.setup && `Set-up: ${trial.setup}`;
  $("note").value = trial.note;
  $("extras").hidden = trial.second;
  fillMenu($("tag"), trial.tags);
  fillMenu($("void"), trial.causes);
  $("tag").value = trial.given?.tag ?? "";
  $("void").value = trial.given?.void ?? "";
  $("milestones").replaceChildren(...trial.milestones.map(({ criterion }, index) =>
    element("button", { onclick: () => act(() => mark(index + 1)) }, element("b"), element("span", {}, criterion))));
  const [first] = videos;
  if (!first) return;
  first.ontimeupdate = first.onplay = first.onpause = draw;
  first.onended = () => {
    answered ||= first === videos[0];
    draw();
  };
  first.onerror = () => {
    if (first === videos[0]) $("notice").textContent = "This browser cannot play the video.";
  };
}

function draw() {
  const [first] = videos;
  const left = queue.waiting.length;
  document.querySelector("main").hidden = !trial;
  document.querySelector("footer").hidden = closed;
  $("left").textContent = left ? `${left} to score` : "";
  $("back").disabled = !queue.rated.length;
  $("undo").disabled = !marks.length;
  const later = queue.waiting.filter((number) => skipped.has(number)).length;
  $("skip").disabled = !trial && !later;
  $("skip").firstChild.textContent = trial || !later ? "Later" : "Score those now";
  $("confirm").disabled = trial ? !answered && !$("void").value : !settled;
  $("none").classList.toggle("reached", answered && !marks.length);
  $("closing").textContent = trial ? "" : queue.closing ?? "";
  $("title").textContent = trial ? `Trial ${trial.number}` : "eva";
  if (!trial) {
    const rest = later ? "The rest were left for later" : "Others are scoring the rest";
    const state = left ? rest : "Nothing more waits for a score";
    $("headline").textContent = closed ? "Your scores are saved. You can close this page" : state;
    $("confirm").firstChild.textContent = "Finish";
    return;
  }
  $("headline").textContent = trial.instruction;
  $("confirm").firstChild.textContent = $("void").value ? "Void this trial" : `Confirm ${marks.length} of ${trial.milestones.length}`;
  [...$("milestones").children].forEach((button, index) => {
    const moment = index < marks.length && first ? `, at ${marks[index].toFixed(1)} s` : "";
    button.firstChild.textContent = `${index + 1}. ${trial.milestones[index].name}${moment}`;
    button.classList.toggle("reached", index < marks.length);
  });
  $("player").hidden = !first;
  if (!first) return;
  $("play").firstChild.textContent = first.paused ? "Play" : "Pause";
  $("speed").firstChild.textContent = `${speed}×`;
  $("seek").max = first.duration || 0;
  $("seek").value = first.currentTime;
  $("time").textContent = `${first.currentTime.toFixed(1)} s`;
}

// Milestones come in order, so marking one also marks those before it, and clears those after.
function mark(count) {
  if (!trial || count > trial.milestones.length) return;
  const now = videos[0]?.currentTime ?? 0;
  marks = Array.from({ length: count }, (_, index) => index < count - 1 ? Math.min(marks[index] ?? now, now) : now);
  answered = true;
}

function seek(time) {
  for (const video of videos) video.currentTime = Math.max(0, time);
}

function togglePlay() {
  if (!videos.length) return;
  const { paused, ended, currentTime } = videos[0];
  seek(ended ? 0 : currentTime);
  for (const video of videos) paused ? video.play().catch(() => {}) : video.pause();
}

function setSpeed(place) {
  speed = SPEEDS[place] ?? speed;
  for (const video of videos) video.playbackRate = speed;
}

async function confirm() {
  if (!trial) {
    await request("finish");
    closed = true;
    return;
  }
  const { number, milestones } = trial;
  const { taken } = await request("score", {
    trial: number,
    correcting: Boolean(trial.given),
    reached: marks.length,
    marks_s: videos.length ? marks : [],
    void: $("void").value || null,
    tag: marks.length < milestones.length || trial.notice ? $("tag").value : "",
    note: $("note").value,
  });
  await open();
  if (!taken) $("notice").textContent = `Somebody else has scored trial ${number} meanwhile. That stands.`;
}

function act(action) {
  if (busy || closed) return;
  document.activeElement.blur(); // so that the next key is ours, and not that of what was clicked
  action();
  draw();
}

const BUTTONS = {
  play: togglePlay,
  speed: () => setSpeed((SPEEDS.indexOf(speed) + 1) % SPEEDS.length),
  back: () => exclusively(() => open(queue.rated.at(-1))),
  none: () => mark(0),
  undo: () => marks.pop(),
  confirm: () => exclusively(confirm),
  skip: () => {
    if (trial) skipped.add(trial.number);
    else skipped.clear();
    exclusively(open);
  },
};
const BUTTON_KEYS = { " ": "play", b: "back", Backspace: "undo", Enter: "confirm", s: "skip" };
const ARROWS = {
  ArrowLeft: () => seek(videos[0]?.currentTime - STEP_S),
  ArrowRight: () => seek(videos[0]?.currentTime + STEP_S),
  ArrowUp: () => setSpeed(SPEEDS.indexOf(speed) + 1),
  ArrowDown: () => setSpeed(SPEEDS.indexOf(speed) - 1),
};

for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = () => act(action);
$("seek").oninput = () => seek(Number($("seek").value));
$("seek").onchange = () => act(() => {});
// A menu that is worked with the arrows keeps them, until Enter or Escape.
$("tag").onchange = $("void").onchange = () => pointing ? act(() => {}) : draw();
$("rater").oninput = () => { name = sessionStorage.name = localStorage.name = $("rater").value; };

addEventListener("pointerdown", () => { pointing = true; });
addEventListener("pagehide", () => request("leave").catch(() => {}));
setInterval(() => {
  if (busy || closed) return;
  if (trial) request("here").catch(() => {});
  else exclusively(open); // a running campaign brings more
}, HERE_MS);

addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  pointing = false;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("#note, #rater, select")) {
    if (key === "Enter" || key === "Escape") event.target.blur();
    return;
  }
  if (event.target.matches("button") && (key === "Enter" || key === " ")) return; // its own press
  if (key in ARROWS) act(ARROWS[key]);
  else if (key in BUTTON_KEYS) event.repeat || $(BUTTON_KEYS[key]).click();
  else if (/^\d$/.test(key)) event.repeat || act(() => mark(Number(key)));
  else return;
  event.preventDefault();
});

exclusively(open);
