// A click is lost if its link moves between the press and the release, so a redraw can wait for that.

/** @type {Promise<void> | undefined} */
let released;

/** @param {PointerEvent} event */
function notePress({ target, button }) {
  // Only links count: the menu of a `select`, or of the right button, may swallow the release.
  if (button !== 0 || !(target instanceof Element && target.closest('a'))) return;
  released = new Promise((resolve) => {
    const listening = new AbortController();
    function end() {
      listening.abort();
      // The click comes after the release.
      setTimeout(resolve);
    }
    for (const type of ['pointerup', 'pointercancel', 'contextmenu', 'keydown'])
      addEventListener(type, end, { signal: listening.signal });
  });
}

addEventListener('pointerdown', notePress);

/**
 * Waits while a link is being pressed.
 * @param {AbortSignal} signal
 */
export async function linkReleased(signal) {
  await released;
  signal.throwIfAborted();
}
