// Checks of where the browser has put things.

import assert from 'node:assert/strict';

/** Runs in the page. Lists the text and controls that overlap, are cut off, or leave the screen. */
function layoutFaults() {
  const boxes = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode());) {
    if (!node.data.trim() || node.parentElement.closest('select, .unseen')) continue;
    const range = new Range();
    range.selectNodeContents(node);
    for (const box of range.getClientRects())
      boxes.push({ box, element: node.parentElement, node, name: node.data.slice(0, 30) });
  }
  for (const node of document.querySelectorAll('input, select, button'))
    boxes.push({
      box: node.getBoundingClientRect(),
      element: node,
      node,
      name: `${node.localName} ${node.ariaLabel ?? node.textContent}`,
    });

  const shown = boxes.filter(({ box, element }) => box.width > 0 && element.checkVisibility());
  const { clientWidth, scrollWidth } = document.documentElement;
  const faults = scrollWidth > clientWidth ? ['the page scrolls sideways'] : [];
  for (const [place, { box, element, node, name }] of shown.entries()) {
    // A space at the end of a line may hang over the edge, and glyphs are lower than their boxes.
    const [across, down] = [5, box.height / 4];
    if (box.left < -across || box.right > clientWidth + across) faults.push(`off screen: ${name}`);
    for (let outer = element; outer; outer = outer.parentElement) {
      const edge = outer.getBoundingClientRect();
      const isWider = box.left < edge.left - across || box.right > edge.right + across;
      const isTaller = box.top < edge.top - down || box.bottom > edge.bottom + down;
      const clips = getComputedStyle(outer).overflow !== 'visible';
      if (clips && (isWider || isTaller)) faults.push(`cut off: ${name}`);
      if (isWider && outer.matches('.panel, li, td, th')) faults.push(`out of its box: ${name}`);
    }
    for (const other of shown.slice(0, place)) {
      if (node.contains(other.node) || other.node.contains(node)) continue;
      const width = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
      const height = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
      if (width > 1 && height > down) faults.push(`overlap: ${name} and ${other.name}`);
    }
  }
  return [...new Set(faults)];
}

/** Runs in the page. Lists the numbers that break across lines. Users' own text may. */
function brokenNumbers() {
  const broken = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode());) {
    if (node.parentElement.closest('bdi')) continue;
    for (const { 0: number, index } of node.data.matchAll(/[+−×]?\d[\d,.:]*(e\+\d+|[%KMBT×])?/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + number.length);
      const boxes = [...range.getClientRects()].filter(({ width }) => width > 0);
      if (new Set(boxes.map(({ top }) => Math.round(top))).size > 1) broken.push(number);
    }
  }
  return broken;
}

/** No text or control overlaps another, is cut off, or leaves its box or the screen, and no number breaks. */
export async function assertFits(page) {
  assert.deepEqual(await page.evaluate(layoutFaults), [], page.url());
  assert.deepEqual(await page.evaluate(brokenNumbers), [], page.url());
}

/** Runs in the page. Lists the targets that are too small for a finger, but for links in sentences. */
function smallTargets(least) {
  const isInSentence = ({ parentElement: { childNodes } }) =>
    [...childNodes].some((node) => node.data?.trim());
  return [...document.querySelectorAll('a, button, input, select, summary')]
    .filter((target) => target.checkVisibility() && !(target.matches('a') && isInSentence(target)))
    .flatMap((target) => {
      // A link may cover its whole row, and a checkbox is pressed by its label.
      const coversRow = getComputedStyle(target, '::after').position === 'absolute';
      const area = target.closest(coversRow ? 'li' : 'label:has([type=checkbox])') ?? target;
      const { width, height } = area.getBoundingClientRect();
      const name = (target.ariaLabel ?? target.textContent).slice(0, 30);
      return Math.min(width, height) < least - 0.5 ? [`${name}: ${width} by ${height}`] : [];
    });
}

/** Every target is 44 pixels each way. */
export async function assertTouchable(page) {
  assert.deepEqual(await page.evaluate(smallTargets, 44), [], page.url());
}

/** Runs in the page. Gives where each word is drawn, if the element has it. */
function placesOf(element, words) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const places = words.map(() => null);
  for (let node; (node = texts.nextNode());) {
    for (const [number, word] of words.entries()) {
      const start = node.data.indexOf(word);
      if (start < 0 || places[number]) continue;
      const range = new Range();
      range.setStart(node, start);
      range.setEnd(node, start + word.length);
      places[number] = { ...range.getBoundingClientRect().toJSON(), start };
    }
  }
  return places;
}

/**
 * The glyphs of these words of an element stand in this order from left to right. If the text
 * wraps, that holds within each line, and the lines follow the order of writing.
 */
export async function assertReadingOrder(locator, words) {
  const places = await locator.evaluate(placesOf, words);
  for (const [number, place] of places.entries()) {
    assert.ok(place, `${words[number]} is not shown in one piece`);
    for (const [other, before] of places.slice(0, number).entries()) {
      const isOneLine = Math.abs(place.bottom - before.bottom) < place.height / 2;
      const isInOrder = isOneLine
        ? before.right <= place.left + 1
        : before.top < place.top === before.start < place.start;
      assert.ok(isInOrder, `${words[other]} and ${words[number]} are out of order`);
    }
  }
}
