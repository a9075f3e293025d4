// Whether what the page shows is current.
//
// A request to a frozen server hangs instead of failing, and so looks like one that is merely slow.
// To tell them apart, `/healthz` is probed whenever no response has come for a while.

const PROBE_AFTER_MS = 2000;
const SILENT_AFTER_MS = 3000;
/** A probe can hang on a dropped connection. After this timeout the next one opens a new one. */
const PROBE_TIMEOUT_MS = 8000;
const CHECK_INTERVAL_MS = 500;

/**
 * Emits `silent` when the server stops answering, `back` when it answers again, and `change` on
 * any update.
 */
export const connection = new (class extends EventTarget {
  isSilent = false;
  #lastResponseAt = performance.now();
  /** @type {Map<object, unknown>} */
  #outageErrors = new Map();

  get silentSeconds() {
    return (performance.now() - this.#lastResponseAt) / 1000;
  }

  /** The error of one of the polls that are failing because of an outage, if there is any. */
  get outageError() {
    return this.#outageErrors.values().next().value;
  }

  /**
   * @param {object} poll
   * @param {unknown} error Null once the poll has recovered or ended.
   */
  report(poll, error) {
    if (error) this.#outageErrors.set(poll, error);
    else if (!this.#outageErrors.delete(poll)) return;
    this.dispatchEvent(new Event('change'));
  }

  /** Notes that the server has answered something. */
  noteResponse() {
    this.#lastResponseAt = performance.now();
    this.#setSilent(false);
  }

  async monitor() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, CHECK_INTERVAL_MS));
      const isQuiet = performance.now() - this.#lastResponseAt > PROBE_AFTER_MS;
      if (isQuiet && !document.hidden) await this.#probe();
    }
  }

  async #probe() {
    const sentAt = performance.now();
    const markSilent = () => this.#lastResponseAt < sentAt && this.#setSilent(true);
    const timer = setTimeout(markSilent, SILENT_AFTER_MS);
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    const response = await fetch('healthz', { signal, cache: 'no-store' }).catch(() => undefined);
    clearTimeout(timer);
    // A proxy answers with a 5xx for a server that is down, and perhaps a 404 for this route.
    if (response && response.status < 500) this.noteResponse();
    else markSilent();
  }

  /** @param {boolean} isSilent */
  #setSilent(isSilent) {
    const was = this.isSilent;
    this.isSilent = isSilent;
    if (isSilent !== was) this.dispatchEvent(new Event(isSilent ? 'silent' : 'back'));
    this.dispatchEvent(new Event('change'));
  }
})();
