import { showChart } from './chart.js';
import { at, byId, date, element, number, update } from './dom.js';
import { letterOrder, showLetters } from './letters.js';
import { blockedOrder, showBlocked, showHosts, showTransitions } from './lists.js';
import { showPlots } from './plots.js';
import { totalOf } from './rows.js';
import { countsInWords, hasOverdue, showTimers } from './timers.js';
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
/** The bot sends something every second. */
const SILENCE_MS = 3500;
const TICK_MS = 500;
const REFUSED_RETRY_MS = 2000;
const TYPING_MS = 250;

/** The latest of each frame, and the path of the chosen actor: until someone chooses, the first endpoint. */
const view = { endpoints: [], transitions: [], rates: [], path: [] };
/** The pages of the two lists. */
const paging = { skipBlocked: 0, skipLetters: 0, search: '' };
let hasChosen = false;
let stream;
/** `disconnected` or `refused`, from the stream's failure until its next frame. */
let streamError;
let lastFrameAt = performance.now();
let lastFrameDate = Date.now();
let isDrawDue = false;
let retryTimer;
let typingTimer;

/** If the page is out of date, a label and an explanation for the header. */
function connectionProblem() {
  const since = [' This is how it stood at ', date(lastFrameDate), '.'];
  if (streamError === 'refused')
    return ['Refused', 'Open the address that the bot printed when it started.'];
  if (streamError) return ['Disconnected', 'The bot is not answering.', ...since];
  if (performance.now() - lastFrameAt < SILENCE_MS) return undefined;
  return ['Not answering', 'The bot is frozen or very busy.', ...since];
}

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
  const [problem, ...explanation] = connectionProblem() ?? [];
  const { state = 'connecting', healthy, hasStately } = view.runtime ?? {};
  const concern = healthy ? hasOverdue(view.trouble) && 'timers overdue' : 'not healthy';
  const words = state === 'running' && concern ? `running, ${concern}` : inWords(state);
  document.body.classList.toggle('lost', problem !== undefined);
  byId('state').className = `pill ${problem ? 'bad' : concern ? 'warn' : 'good'}`;
  // Unlike other text, this changes even while it is selected.
  if (byId('state').textContent !== (problem ?? words))
    byId('state').textContent = problem ?? words;
  update(byId('summary'), problem ? explanation : view.runtime && summary(view));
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
  isDrawDue = false;
  showHeader();
  if (!view.runtime) return;
  showActors();
  showPlots(view);
  showTransitions(view.transitions);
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
  [streamError, lastFrameAt, lastFrameDate] = [undefined, performance.now(), Date.now()];
  if (name === 'trouble') resetOnPaging(view.trouble, value);
  view[name] = value;
  if (name === 'focus') void showChart(value, view.path);
  if (name === 'endpoints' && !hasChosen && value.length > 0)
    choose(pathOf(value[0], view.runtime));
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function connect() {
  stream?.close();
  clearTimeout(retryTimer);
  // A tab that nobody can see asks nothing of the bot.
  if (document.hidden) return;
  const own = (stream = new EventSource(`stream?${at(view.path)}&${new URLSearchParams(paging)}`));
  for (const name of FRAMES) {
    own.addEventListener(name, ({ data }) => own === stream && receive(name, JSON.parse(data)));
  }
  own.onerror = () => {
    // A browser gives up on a refusal, but the next bot on this port may have the right token.
    const isRefused = own.readyState === EventSource.CLOSED;
    if (isRefused) retryTimer = setTimeout(connect, REFUSED_RETRY_MS);
    streamError = isRefused ? 'refused' : 'disconnected';
    showHeader();
  };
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
document.onvisibilitychange = () => {
  if (!document.hidden && !document.body.classList.contains('lost'))
    lastFrameAt = performance.now();
  connect();
};
// Redraws without a frame too, to show a silent bot, and changes that a text selection held back.
setInterval(() => document.hidden || draw(), TICK_MS);
connect();
