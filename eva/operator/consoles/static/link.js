// A socket to eva that connects again whenever it is lost.

const RETRY_MS = 1000;

export class Link {
  #socket = null;

  constructor(name, handlers) {
    this.address = new URL(name, location.href.replace(/^http/, "ws"));
    this.handlers = handlers;
    this.#connect();
  }

  get open() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  send(message) {
    if (this.open) this.#socket.send(JSON.stringify(message));
  }

  // On a stalled link a socket takes long to close, so this does not wait for it.
  drop() {
    const socket = this.#socket;
    if (!socket) return;
    this.#socket = socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    this.handlers.lost?.();
    setTimeout(() => this.#connect(), RETRY_MS);
  }

  #connect() {
    this.#socket = Object.assign(new WebSocket(this.address), {
      onopen: () => this.handlers.opened(),
      onmessage: (event) => this.handlers.heard(JSON.parse(event.data)),
      onclose: () => this.drop(),
    });
  }
}
