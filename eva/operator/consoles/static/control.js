// The page's side of the control socket: what it tells eva, and when it gives eva up for lost.

import { Link } from "./link.js";

const BEAT_MS = 400;
const SILENCE_MS = 3000;
const CLOCK_SAMPLES = 10;

export class Control {
  #name = crypto.getRandomValues(new Uint32Array(2)).join("-");
  #claim = true; // a page that has only watched does not take control by connecting again
  #offsets = []; // of eva's clock from ours, in seconds. The greatest had the least delay.
  #heardAt = 0;
  #receipts = 0;
  #unconfirmed = new Map(); // stops and texts, which are sent until eva has them
  #link;

  constructor({ draw, lost }) {
    this.#link = new Link("control", {
      opened: () => {
        this.#heardAt = performance.now();
        this.#offsets = [];
        this.#link.send({ hello: this.#name, claim: this.#claim });
        for (const message of this.#unconfirmed.values()) this.#link.send(message);
      },
      heard: ({ now, receipt, view }) => {
        this.#heardAt = performance.now();
        this.#offsets = [now - this.#heardAt / 1000, ...this.#offsets].slice(0, CLOCK_SAMPLES);
        this.#unconfirmed.delete(receipt);
        if (!view) return;
        this.#claim = view.role === "controls";
        draw(view);
      },
      lost,
    });
    setInterval(() => this.#beat(), BEAT_MS);
    document.addEventListener("visibilitychange", () => {
      this.#heardAt = performance.now();
      this.#beat();
    });
  }

  press(action, screen, event) {
    this.#link.send({ press: action.id, screen, at: this.#evaTime(event?.timeStamp) });
  }

  release() {
    this.#link.send("release");
  }

  takeControl() {
    this.#link.send({ take: this.#evaTime() });
  }

  stop() {
    this.#insist({ stop: ++this.#receipts });
  }

  save(action, screen, text) {
    this.#insist({ save: action.id, screen, text, receipt: ++this.#receipts });
  }

  #insist(message) {
    this.#unconfirmed.set(this.#receipts, message);
    this.#link.send(message);
  }

  #evaTime(ms = performance.now()) {
    return ms / 1000 + Math.max(...this.#offsets);
  }

  #beat() {
    if (!this.#link.open) return;
    if (document.hidden) this.#link.send("hidden");
    else if (performance.now() - this.#heardAt > SILENCE_MS) this.#link.drop();
    else this.#link.send({ here: this.#evaTime() });
  }
}
