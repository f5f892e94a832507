// Plays one trial after another, and sends each score. Users' text only ever goes in as text.
const SPEEDS = [0.5, 1, 2, 4];
const STEP_S = 0.5;
const $ = (id) => document.getElementById(id);

let trial = null; // null once nothing waits
let marks = []; // when each milestone was reached
let answered = false; // the rater has marked something or seen the end, so Enter means a score
let videos = [];
let queue = { waiting: [], rated: [] };
let speed = 1;
let busy = true;
let closed = false;
const skipped = new Set();

async function request(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body), referrerPolicy: "same-origin" });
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
  queue = await request("queue");
  number ??= queue.waiting.find((each) => !skipped.has(each));
  trial = number === undefined ? null : await request(`trials/${number}`);
  for (const video of videos) {
    video.removeAttribute("src"); // or the browser would keep its connection and decoder
    video.load();
  }
  videos = (trial?.cameras ?? []).map((title, place) => element("video", {
    src: `trials/${number}/${place}.mp4`, title, muted: true, autoplay: true, playsInline: true,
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
  $("skip").disabled = !trial;
  $("confirm").disabled = Boolean(trial) && !answered && !$("void").value;
  $("title").textContent = trial ? `Trial ${trial.number}` : "eva";
  if (!trial) {
    const state = left ? "The rest were left for later" : "Nothing more waits for a score";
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
    await request("finish", {});
    closed = true;
    return;
  }
  const { number, milestones } = trial;
  const { taken } = await request("score", {
    trial: number,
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
  undo: () => marks.pop(),
  confirm: () => exclusively(confirm),
  skip: () => {
    skipped.add(trial.number);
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
$("seek").onchange = $("tag").onchange = $("void").onchange = () => act(() => {});

addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("#note, select")) {
    if (key === "Enter" || key === "Escape") event.target.blur();
    return;
  }
  if (key in ARROWS) act(ARROWS[key]);
  else if (key in BUTTON_KEYS) event.repeat || $(BUTTON_KEYS[key]).click();
  else if (/^\d$/.test(key)) event.repeat || act(() => mark(Number(key)));
  else return;
  event.preventDefault();
});

exclusively(open);
