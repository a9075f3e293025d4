// Checks that a page can be used without seeing it well, or without a pointer.

import assert from 'node:assert/strict';

const CONTROLS = ['button', 'link', 'textbox', 'searchbox', 'combobox', 'checkbox', 'slider'];
/** WCAG's level AA for ordinary text. */
const LEAST_CONTRAST = 4.5;

/** Runs in the page. Lists the texts that stand out too little from what is behind them. */
function faintTexts(least) {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminance = (...colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const layers = (element) =>
    element ? [...layers(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
  return [...document.querySelectorAll('body *')]
    .filter((element) => hasText(element) && element.checkVisibility())
    .flatMap((element) => {
      const { color, fill } = getComputedStyle(element);
      const behind = luminance(...layers(element));
      const ratio = luminance(element instanceof SVGElement ? fill : color) / behind;
      const contrast = Math.max(ratio, 1 / ratio);
      return contrast < least ? [`${element.textContent.slice(0, 30)}: ${contrast}`] : [];
    });
}

/** Every control has a name, none is taken out of its turn in the focus order, and text is legible. */
export async function assertAccessible(page) {
  const tree = await page.locator('body').ariaSnapshot();
  const nameless = new RegExp(`^\\s*- '?(${CONTROLS.join('|')})\\b(?! ["/])`);
  assert.deepEqual(
    tree.split('\n').filter((line) => nameless.test(line)),
    [],
  );
  const reordered = page.locator('[tabindex]:not([tabindex="0"], h1, h2)');
  assert.equal(await reordered.count(), 0);
  assert.equal(await page.getByRole('heading', { level: 1 }).count(), 1);
  assert.deepEqual(await page.evaluate(faintTexts, LEAST_CONTRAST), [], page.url());
}
