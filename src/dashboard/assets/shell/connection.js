// Whether what the page shows is current.
//
// A frozen server refuses nothing: it only never answers. A request that is slow for a good reason
// looks the same, so whenever nothing has been heard for a while, `/healthz` is asked.

const QUIET_MS = 2000;
const SILENT_AFTER_MS = 3000;
/** A probe on a connection that was dropped is given up after this, for one on a new connection. */
const PROBE_TIMEOUT_MS = 8000;
const CHECK_EVERY_MS = 500;

/** Sends `silent` and `back` as the server stops and starts answering, and `change` for any news. */
export const connection = new (class extends EventTarget {
  isSilent = false;
  #heardAt = performance.now();
  /** @type {Map<object, unknown>} */
  #troubles = new Map();

  get silentSeconds() {
    return (performance.now() - this.#heardAt) / 1000;
  }

  /** The error of some poll that is held up by an outage. */
  get trouble() {
    return this.#troubles.values().next().value;
  }

  /**
   * @param {object} poll
   * @param {unknown} error Null once it is no longer held up.
   */
  report(poll, error) {
    if (error) this.#troubles.set(poll, error);
    else if (!this.#troubles.delete(poll)) return;
    this.dispatchEvent(new Event('change'));
  }

  /** Notes that the server has answered something. */
  heard() {
    this.#heardAt = performance.now();
    this.#setSilent(false);
  }

  async keepChecking() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, CHECK_EVERY_MS));
      const isQuiet = performance.now() - this.#heardAt > QUIET_MS;
      if (isQuiet && !document.hidden) await this.#probe();
    }
  }

  async #probe() {
    const sentAt = performance.now();
    const giveUp = () => this.#heardAt < sentAt && this.#setSilent(true);
    const timer = setTimeout(giveUp, SILENT_AFTER_MS);
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    const response = await fetch('healthz', { signal, cache: 'no-store' }).catch(() => undefined);
    clearTimeout(timer);
    // A proxy answers with a 5xx for a server that is away, and perhaps a 404 for this route.
    if (response && response.status < 500) this.heard();
    else giveUp();
  }

  /** @param {boolean} isSilent */
  #setSilent(isSilent) {
    const was = this.isSilent;
    this.isSilent = isSilent;
    if (isSilent !== was) this.dispatchEvent(new Event(isSilent ? 'silent' : 'back'));
    this.dispatchEvent(new Event('change'));
  }
})();
