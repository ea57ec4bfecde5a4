import { showChart } from './chart.js';
import { createConnection } from './connection.js';
import { at, byId, date, element, number, update } from './dom.js';
import { letterOrder, showLetters } from './letters.js';
import { blockedOrder, showBlocked, showHosts } from './lists.js';
import { showPlots } from './plots.js';
import { totalOf } from './rows.js';
import { countsInWords, hasOverdue, showTimers } from './timers.js';
import { showTransitions } from './transitions.js';
import { inWords, pathOf, showTree } from './tree.js';

const FRAMES = [
  'beat',
  'runtime',
  'endpoints',
  'focus',
  'transitions',
  'rates',
  'totals',
  'trouble',
];
const TYPING_MS = 250;

/** The latest of each frame, and the path of the chosen actor: until someone chooses, the first endpoint. */
const view = { endpoints: [], transitions: [], rates: [], path: [] };
/** The pages of the two lists. */
const paging = { skipBlocked: 0, skipLetters: 0, search: '' };
let hasChosen = false;
let typingTimer;

const { connect, showStatus } = createConnection({
  subject: 'bot',
  frames: FRAMES,
  query: () => `${at(view.path)}&${new URLSearchParams(paging)}`,
  receive,
  draw,
});

function summary({ endpoints, trouble }) {
  const count = (state) => endpoints.filter((endpoint) => endpoint.state === state).length;
  const link = (href, text) => [' · ', element('a', { key: href, href }, text)];
  const { error, pages, dead, parked } = trouble ?? {};
  const timers = countsInWords(trouble ?? {});
  return [
    `${count('open')} of ${endpoints.length} endpoints open`,
    count('standby') > 0 && `, ${count('standby')} on standby`,
    error && link('#held', 'the store cannot be read'),
    pages?.blocked.total > 0 && link('#held', `${totalOf(pages.blocked)} held up`),
    dead + parked > 0 && link('#aside', `${number(dead + parked)} set aside`),
    timers && link('#due', timers),
  ].flat();
}

function showHeader() {
  const { state = 'connecting', healthy, hasStately } = view.runtime ?? {};
  const concern = healthy ? hasOverdue(view.trouble) && 'timers overdue' : 'not healthy';
  const words = state === 'running' && concern ? `running, ${concern}` : inWords(state);
  showStatus(concern ? 'warn' : 'good', words, view.runtime && summary(view));
  byId('stately').hidden = !hasStately;
}

function showActors() {
  const { endpoints, path } = view;
  update(byId('path'), path.join(' › ') || 'runtime');
  const { error, nextRetryAt } = endpoints.find(({ id }) => id === path[0]) ?? {};
  byId('fault').hidden = !error;
  update(byId('fault'), error, nextRetryAt && [' Next try at ', date(nextRetryAt), '.']);
  showTree(view, choose);
}

function draw() {
  showHeader();
  if (!view.runtime) return;
  showActors();
  showPlots(view);
  showTransitions(view.transitions, 'runtime');
  if (!view.trouble) return;
  showHosts(view.trouble);
  showTimers(view.trouble);
  showBlocked(view.trouble, (skipBlocked) => goToPage({ skipBlocked }));
  showLetters(view.trouble, (skipLetters) => goToPage({ skipLetters }));
}

/** After paging or a search, the rows shown are the previous page's, so their order is not kept. */
function resetOnPaging(before, { pages }) {
  const [was, is] = [before?.pages ?? {}, pages ?? {}];
  const hasChanged = (list) =>
    ['skip', 'search'].some((key) => was[list]?.[key] !== is[list]?.[key]);
  if (hasChanged('blocked')) blockedOrder.reset();
  if (hasChanged('letters')) letterOrder.reset();
}

function receive(name, value) {
  if (name === 'trouble') resetOnPaging(view.trouble, value);
  view[name] = value;
  if (name === 'focus') void showChart(value, view.path);
  if (name === 'endpoints' && !hasChosen && value.length > 0)
    choose(pathOf(value[0], view.runtime));
}

function choose(path) {
  hasChosen = true;
  if (path[0] !== view.path[0]) view.focus = { ...view.focus, branches: [] };
  view.path = path;
  showActors();
  connect();
}

function goToPage(pages) {
  Object.assign(paging, pages);
  connect();
}

byId('filter').oninput = draw;
byId('search').oninput = ({ target }) => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(goToPage, TYPING_MS, { search: target.value.trim(), skipLetters: 0 });
};
connect();
