// Shows the view that the address names, or asks for a token.

import { showDistribution } from './counts/distribution.js';
import { showFeed } from './feeds/feed.js';
import { showIncident } from './incidents/incident.js';
import { showIncidents } from './incidents/list.js';
import { showSearch } from './search/search.js';
import { ApiError, session } from './shell/api.js';
import { connection } from './shell/connection.js';
import { rememberPlace, restorePlace } from './shell/place.js';
import { address, currentRoute, incidentIn } from './shell/routes.js';
import { now, timeOfDay } from './shell/time.js';
import { showSilences } from './silences/silences.js';
import { fill, heading, refill } from './ui/dom.js';
import { empty, errorAlert, tokenPrompt } from './ui/states.js';

/** The list of incidents took the place of that of anomalies, to which there may still be links. */
const LIST_VIEWS = ['', 'incidents', 'anomalies'];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const root = byId('view');
/** @type {ApiError | undefined} */
let silenceError;
let viewController = new AbortController();

function abortView() {
  viewController.abort();
  viewController = new AbortController();
  return viewController.signal;
}

function show() {
  const { view, query } = currentRoute();
  const page = { root, query, signal: abortView() };
  const incident = incidentIn(view);
  const isList = LIST_VIEWS.includes(view);
  const section = `to-${isList || incident ? 'incidents' : view}`;
  for (const link of document.querySelectorAll('nav a'))
    link.setAttribute('aria-current', String(link.id.startsWith(section)));
  byId('forget-token').hidden = !session.token;

  const name = query.get('name');
  if (isList) showIncidents(page);
  else if (incident) showIncident(page, incident);
  else if (view === 'silences') showSilences(page);
  else if (view === 'distributions') showSearch(page, 'distributions');
  else if (view === 'feeds') showSearch(page, 'catalogs');
  else if (view === 'distribution' && name) showDistribution(page, name);
  else if (view === 'feed' && name) showFeed(page, name);
  else
    fill(
      root,
      heading('No such page'),
      empty('This address names no view', 'Choose a section above.'),
    );

  root.querySelector('h1')?.focus({ preventScroll: true });
  restorePlace(root, page.signal);
}

/** @param {KeyboardEvent} event */
function jumpToSearch(event) {
  const typing = event.target instanceof HTMLInputElement;
  if (event.key !== '/' || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!document.getElementById('search')) {
    history.pushState(null, '', address('distributions'));
    show();
  }
  byId('search').focus();
}

function showConnection() {
  const since = timeOfDay(now() - connection.silentSeconds, true);
  const message = `nothing has come from it since ${since}, and this page keeps trying`;
  // The message stays the same throughout one outage, or a screen reader would repeat it.
  silenceError = connection.isSilent
    ? (silenceError ?? new ApiError('unreachable', message))
    : undefined;
  const outage = silenceError ?? connection.outageError;
  refill(byId('pulse'), outage ? 'Not updating' : 'Connected');
  refill(byId('outage'), Boolean(outage) && errorAlert(outage));
  byId('pulse').classList.toggle('live', !outage);
  root.classList.toggle('stale', Boolean(outage));
}

/** @param {boolean} wasRefused */
function askForToken(wasRefused) {
  abortView();
  fill(root, tokenPrompt(wasRefused));
  root.querySelector('input')?.focus();
}

connection.addEventListener('change', showConnection);
connection.monitor();
session.addEventListener('refused', () => askForToken(true));
session.addEventListener('wanted', () => askForToken(false));
session.addEventListener('change', show);
byId('forget-token').addEventListener('click', () => (session.token = ''));
addEventListener('hashchange', rememberPlace);
addEventListener('hashchange', show);
addEventListener('keydown', jumpToSearch);
show();
