// Going back returns to the place where a view was left.
//
// The browser cannot do that itself, because a view is empty until its data has come. A list may
// have changed meanwhile, so the place is that of the link that was followed, while that exists.

/** @typedef {{scroll: number, link?: string, top: number}} Place */

const MAX_PLACES = 100;
/** @type {Map<string, Place>} */
const places = new Map();
/** @type {HTMLAnchorElement | null} */
let clicked = null;

history.scrollRestoration = 'manual';
document.addEventListener('click', ({ target }) => {
  clicked = target instanceof Element ? target.closest('main a') : null;
});

/**
 * To be called before the old view is removed.
 * @param {HashChangeEvent} event
 */
export function rememberPlace({ oldURL, newURL }) {
  const link = clicked?.href === newURL ? clicked : null;
  const top = link?.getBoundingClientRect().top ?? 0;
  places.delete(oldURL);
  places.set(oldURL, { scroll: scrollY, top, ...(link && { link: newURL }) });
  for (const url of [...places.keys()].slice(0, -MAX_PLACES)) places.delete(url);
}

/**
 * Starts a view at its top, or at its old place if the reader has come back to it.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function restorePlace(root, signal) {
  // Only an entry of the history that has been shown before has a state.
  const place = history.state ? places.get(location.href) : undefined;
  history.replaceState({ wasShown: true }, '');
  scrollTo(0, 0);
  if (!place) return;
  const observer = new MutationObserver(() => {
    const link = [...root.querySelectorAll('a')].find(({ href }) => href === place.link);
    scrollTo(0, link ? scrollY + link.getBoundingClientRect().top - place.top : place.scroll);
    link?.focus({ preventScroll: true });
    if (link || (!place.link && scrollY >= place.scroll - 1)) observer.disconnect();
  });
  observer.observe(root, { childList: true, subtree: true });
  // A reader who does anything has taken over.
  for (const type of ['wheel', 'pointerdown', 'keydown'])
    addEventListener(type, () => observer.disconnect(), { signal, passive: true });
  signal.addEventListener('abort', () => observer.disconnect());
}
