// A line that leads a newcomer through the demo.

import { html } from '../ui/dom.js';
import { address } from './routes.js';

/** Matches whole names, since a user's own data may also begin with `synthetic:`. */
const DEMO_NAME = /^synthetic:(fading-bursts|videos|site:visits)$/;

let isDemo = false;

/**
 * Returns the tour once a name has shown that this is the demo, even if a filter later hides it.
 * @param {string[]} names
 */
export function tour(names) {
  /** @type {(view: string, query: Record<string, string>, text: string) => Node} */
  const link = (view, query, text) => html('a', { href: address(view, query) }, text);
  const [bursts, clicks] = ['synthetic:fading-bursts', 'synthetic:clicks-by-category'];
  isDemo ||= names.some((name) => DEMO_NAME.test(name));
  return (
    isDemo &&
    html(
      'p',
      { class: 'tour' },
      html('strong', {}, 'This is a demo, and its data is synthetic. '),
      'See also ',
      link('distribution', { name: bursts, chart: 'counts' }, 'bursts being forgotten'),
      ', ',
      link('distribution', { name: clicks }, 'a category on the rise'),
      ', ',
      link('feed', { name: 'synthetic:videos' }, 'a feed that learns'),
      ', and ',
      link(
        'feed',
        { name: 'synthetic:videos', distribution: clicks },
        'a feed that follows the clicks',
      ),
      '.',
    )
  );
}
