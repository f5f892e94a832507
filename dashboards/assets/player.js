// Videos and plots on one scrubber, with no round trip to the server.
// Users' text is set with textContent, and never as HTML.

const HEIGHT = 100; // of a plot, in its own units
const LONGEST_S = 3600;
const MOST_DRIFT_S = 0.1;
const CHECK_MS = 1000; // after a seek, for its frame to be painted
const SEEKS_AGAIN = 3;
const SETTINGS = ["speed", "zoom", "scale"]; // each is a select box, and a part of the address
const players = new WeakMap();

export default function ({ data, parentElement }) {
  if (!players.has(parentElement)) players.set(parentElement, new Player(parentElement));
  const player = players.get(parentElement);
  player.load(data);
  return () => player.pause();
}

class Player {
  constructor(root) {
    this.find = (selector) => root.querySelector(selector);
    this.tiles = [];
    this.frame = 0;
    this.find(".play").onclick = () => this.toggle();
    this.find(".back").onclick = () => this.seek(this.frame - 1);
    this.find(".forward").onclick = () => this.seek(this.frame + 1);
    this.find(".scrubber").oninput = (event) => this.seek(Number(event.target.value));
    for (const name of SETTINGS) {
      const select = this.find(`.${name}`);
      const asked = [...select.options].find((option) => option.value === inAddress(name));
      if (asked) asked.selected = true;
      select.onchange = () => {
        this.plot();
        this.noteInAddress();
      };
    }
    this.find(".player").onkeydown = (event) => this.press(event);
  }

  // A new camera or joint keeps the place. New trials start where the address says.
  load({ tiles, lanes }) {
    this.fps = Math.max(...lanes.map((lane) => lane.fps));
    this.seconds = Math.max(...lanes.map((lane) => lane.seconds), 1 / this.fps);
    this.last = Math.max(...lanes.map((lane) => this.lastFrame(lane)), 0);
    this.find(".scrubber").max = Math.max(Math.round(this.seconds * this.fps), this.last);
    if (this.changed("tiles", tiles)) {
      this.tiles.forEach((tile) => tile.release());
      this.tiles = tiles.map((tile) => new Tile(this, tile));
      this.find(".tiles").replaceChildren(...this.tiles.map((tile) => tile.element));
      this.find(".tiles").style.setProperty("--across", tiles.length > 8 ? 6 : Math.min(tiles.length, 4));
    }
    this.lanes = lanes;
    if (this.changed("trials", lanes.map((lane) => lane.href))) {
      this.pause();
      this.frame = clamp(Math.round(Number(inAddress("t")) * this.fps) || 0, 0, this.last);
    }
    this.plot();
    this.noteInAddress();
  }

  plot() {
    const shared = this.find(".scale").value === "shared";
    const elements = this.lanes.map((lane) => this.lane(lane, shared ? this.lanes : [lane]));
    this.find(".lanes").replaceChildren(...elements);
    this.find(".scale").hidden = elements.length < 2;
    this.draw();
  }

  lastFrame({ frames, fps, seconds }) {
    return Math.round((frames ? frames / fps : seconds) * this.fps) - 1;
  }

  changed(name, value) {
    const before = this.seen?.[name];
    this.seen = { ...this.seen, [name]: JSON.stringify(value) };
    return before !== this.seen[name];
  }

  copy(template) {
    return this.find(template).content.firstElementChild.cloneNode(true);
  }

  lane(lane, all) {
    const element = this.copy("#lane");
    const part = (selector) => element.querySelector(selector);
    element.style.setProperty("--colour", lane.colour);
    part("b").textContent = lane.name;
    part("p").textContent = lane.note;
    part(".labels").append(...lane.marks.map(([name, at]) => label(name, at)));
    if (lane.streams) {
      const [low, high] = extent(all.filter((other) => other.unit === lane.unit));
      const digits = clamp(2 - Math.ceil(Math.log10(high - low)), 0, 4);
      part(".unit").textContent = lane.unit;
      part(".low").textContent = low.toFixed(digits);
      part(".high").textContent = high.toFixed(digits);
      part("svg").append(...paths(lane, (value) => (HEIGHT * (high - value)) / (high - low)));
    }
    part(".plot").onpointerdown = (event) => this.point(event);
    part(".plot").onpointermove = (event) => event.buttons && !this.zoomed && this.point(event);
    return element;
  }

  point({ currentTarget, clientX }) {
    const box = currentTarget.getBoundingClientRect();
    this.seekTime(this.from + (this.span * (clientX - box.left)) / box.width);
  }

  press(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.target.matches("select")) return;
    if (step) this.seek(this.frame + step);
    else if (event.key === " " && !event.target.matches("button")) this.toggle();
    else return;
    event.preventDefault();
  }

  seekTime(seconds) {
    this.seek(Math.round(seconds * this.fps));
  }

  seek(frame) {
    this.frame = clamp(frame, 0, this.last);
    this.pause();
    clearTimeout(this.noting); // browsers limit how often the address may change
    const address = location.href;
    this.noting = setTimeout(() => address === location.href && this.noteInAddress(), 200);
  }

  noteInAddress() {
    const address = new URL(location);
    const note = (name, value) =>
      value ? address.searchParams.set(name, value) : address.searchParams.delete(name);
    note("t", this.frame && (this.frame / this.fps).toFixed(3));
    for (const name of SETTINGS) {
      const [option] = this.find(`.${name}`).selectedOptions;
      note(name, !option.defaultSelected && option.value);
    }
    history.replaceState(history.state, "", address);
  }

  toggle() {
    if (this.playing) return this.seek(this.frame);
    let position = this.frame < this.last ? this.frame : 0;
    let before;
    const advance = (now) => {
      position += ((now - (before ?? now)) / 1000) * this.fps * this.speed;
      before = now;
      this.frame = Math.floor(position);
      if (this.frame >= this.last) return this.seek(this.last);
      this.playing = requestAnimationFrame(advance);
      this.draw();
    };
    this.playing = requestAnimationFrame(advance);
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.playing = null;
    this.draw();
  }

  get speed() {
    return Number(this.find(".speed").value);
  }

  get zoomed() {
    return this.span < this.seconds;
  }

  draw() {
    const time = this.frame / this.fps;
    this.span = Math.min(Number(this.find(".zoom").value), this.seconds);
    this.from = clamp(time - this.span / 2, 0, this.seconds - this.span);
    const { style } = this.find(".player");
    style.setProperty("--from", this.from);
    style.setProperty("--span", this.span);
    style.setProperty("--cursor", `${(100 * (time - this.from)) / this.span}%`);
    if (this.changed("view", [this.from, this.span])) {
      this.find(".axis").replaceChildren(...axis(this.from, this.span));
    }
    for (const plot of this.find(".lanes").querySelectorAll("svg")) {
      plot.setAttribute("viewBox", `${this.from} 0 ${this.span} ${HEIGHT}`);
    }
    this.find(".scrubber").value = this.frame;
    this.find(".play").textContent = this.playing ? "Pause" : "Play";
    this.find("output").textContent = `${time.toFixed(2)} s, frame ${this.frame}`;
    this.tiles.forEach((tile) => tile.show(time, this.playing ? this.speed : 0));
  }
}

class Tile {
  constructor(player, tile) {
    const element = (this.element = player.copy("#tile"));
    const part = (selector) => element.querySelector(selector);
    this.fps = tile.fps;
    element.style.setProperty("--colour", tile.colour);
    Object.assign(part("b"), { textContent: tile.short, title: tile.name });
    part(".outcome").textContent = tile.outcome;
    Object.assign(part("a"), { textContent: tile.origin, href: tile.href });
    this.marks = tile.marks.map(([name, at]) => {
      const button = document.createElement("button");
      Object.assign(button, { textContent: name, title: `${at.toFixed(2)} s` });
      button.onclick = () => player.seekTime(at);
      part(".marks").append(button);
      return { button, at: Math.min(Math.round(at * player.fps), player.last) / player.fps };
    });
    const spoil = (text) => {
      this.video.remove();
      part("p").textContent = text;
    };
    this.video = part("video");
    // Chromium may paint the first frame over that of an earlier seek, and leave it there.
    const notePainted = (_, { mediaTime }) => {
      const first = this.painted === undefined;
      this.painted = Math.floor(mediaTime * this.fps + 0.25);
      this.video.requestVideoFrameCallback(notePainted);
      if (first) player.draw();
    };
    this.video.requestVideoFrameCallback(notePainted);
    this.video.onloadedmetadata = () => player.draw();
    this.video.onerror = () => spoil("This video cannot be played.");
    if (tile.source) this.video.src = tile.source;
    else spoil(tile.absent);
    part(".screen").hidden = !tile.source && !tile.absent; // the rig has no camera
  }

  // A video that has ended holds its last frame.
  show(time, speed) {
    const { video, fps } = this;
    this.marks.forEach(({ button, at }) => button.classList.toggle("passed", time >= at));
    clearTimeout(this.checking);
    if (!video.readyState) return;
    const begun = this.painted !== undefined;
    const last = Math.round(video.duration * fps) - 1;
    const frame = Math.min(Math.floor(time * fps + 1e-6), last);
    const middle = (frame + 0.5) / fps; // at a frame's very start, browsers may show the one before
    if (speed && frame < last) {
      video.playbackRate = speed;
      const adrift = Math.abs(video.currentTime - middle) > MOST_DRIFT_S * Math.max(speed, 1);
      if (begun && adrift && !video.seeking) video.currentTime = middle;
      if (video.paused && !video.ended) video.play().catch(() => {}); // a pause cuts it short
    } else {
      video.pause();
      if (begun && Math.abs(video.currentTime - middle) > 0.25 / fps) video.currentTime = middle;
      this.insistOn(frame, SEEKS_AGAIN);
    }
  }

  // On a busy machine, a browser can miss a seek or its report. It ignores one to where it is.
  insistOn(frame, tries) {
    const { video } = this;
    this.checking = setTimeout(() => {
      if (!tries || !video.readyState || this.painted === frame) return;
      if (video.seeking || document.hidden) return this.insistOn(frame, tries);
      video.currentTime = (frame + (tries % 2 ? 0.4 : 0.6)) / this.fps;
      this.insistOn(frame, tries - 1);
    }, CHECK_MS);
  }

  // A browser keeps few connections to one server, and a removed video would hold on to its own.
  release() {
    clearTimeout(this.checking);
    this.video.onerror = this.video.onloadedmetadata = null;
    this.video.removeAttribute("src");
    this.video.load();
  }
}

function paths({ streams, spans, arrivals, seconds }, y) {
  const line = (points) => points.map(([t, v], i) => `${i ? "L" : "M"}${t} ${y(v)}`).join("");
  const shapes = {};
  for (const [name, list] of Object.entries(spans)) {
    shapes[name] = list.map(([from, to]) => `M${from} 0H${to}V${HEIGHT}H${from}z`);
  }
  for (const name of ["chunks", "targets", "commands", "state"]) {
    shapes[name] = (streams[name] ?? []).map(line);
  }
  shapes.arrivals = arrivals.map((at) => `M${at} ${HEIGHT}v-7`);
  shapes.ended = [`M${seconds} 0H${LONGEST_S}V${HEIGHT}H${seconds}z`];
  return Object.entries(shapes).map(([name, parts]) => {
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("class", name);
    path.setAttribute("d", parts.join(""));
    return path;
  });
}

function extent(lanes) {
  let [low, high] = [Infinity, -Infinity];
  for (const lane of lanes) {
    for (const [at, value] of Object.values(lane.streams).flat(2)) {
      if (at <= lane.seconds) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  if (low > high) return [0, 1];
  const margin = Math.max(0.1 * (high - low), 0.001);
  return [low - margin, high + margin];
}

function axis(from, span) {
  const power = 10 ** Math.floor(Math.log10(span / 10));
  const step = [1, 2, 5, 10].map((n) => n * power).find((size) => span / size <= 10);
  const labels = [];
  for (let n = Math.ceil(from / step); n * step < from + 0.97 * span; n++) {
    labels.push(label(`${Number((n * step).toFixed(3))} s`, n * step));
  }
  return labels;
}

function label(text, at) {
  const element = Object.assign(document.createElement("span"), { textContent: text });
  element.style.setProperty("--at", at);
  return element;
}

function inAddress(name) {
  return new URL(location).searchParams.get(name);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
