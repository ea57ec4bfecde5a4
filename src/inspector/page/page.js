import { showChart } from './chart.js';
import { at, byId, clock } from './dom.js';
import { showTransitions, showTrouble } from './lists.js';
import { showPlots } from './plots.js';
import { showTree } from './tree.js';

/** `path` names the chosen actor. Until someone chooses, it is the first endpoint. */
const view = { endpoints: [], focus: undefined, path: [] };
let hasChosen = false;
let stream;

function showState(text, tone) {
  Object.assign(byId('state'), { textContent: text, className: `pill ${tone}` });
}

function showActors() {
  const { endpoints, path } = view;
  const open = endpoints.filter(({ state }) => state === 'open').length;
  const standby = endpoints.filter(({ state }) => state === 'standby').length;
  const elsewhere = standby > 0 ? `, ${standby} on standby` : '';
  byId('summary').textContent = `${open} of ${endpoints.length} endpoints open${elsewhere}`;
  byId('path').textContent = ['runtime', ...path].join(' › ');
  const { error, nextRetryAt } = endpoints.find(({ id }) => id === path[0]) ?? {};
  const next = nextRetryAt ? ` Next try at ${clock(nextRetryAt)}.` : '';
  Object.assign(byId('fault'), { hidden: !error, textContent: error + next });
  showTree(view, choose);
}

const listeners = {
  runtime({ state, healthy, hasStately }) {
    document.body.classList.remove('lost');
    showState(
      state === 'running' && !healthy ? 'running, not healthy' : state,
      healthy ? 'good' : 'warn',
    );
    byId('stately').hidden = !hasStately;
  },
  endpoints(endpoints) {
    view.endpoints = endpoints;
    if (!hasChosen && endpoints.length > 0) choose([endpoints[0].id, 'endpoint']);
    else showActors();
  },
  focus(focus) {
    view.focus = focus;
    showActors();
    void showChart(focus, view.path);
  },
  transitions: showTransitions,
  rates: showPlots,
  trouble: showTrouble,
};

function connect() {
  stream?.close();
  // A tab that nobody can see asks nothing of the bot.
  if (document.hidden) return;
  const own = (stream = new EventSource(`stream?${at(view.path)}`));
  for (const [name, listener] of Object.entries(listeners)) {
    own.addEventListener(name, ({ data }) => own === stream && listener(JSON.parse(data)));
  }
  own.onerror = () => {
    document.body.classList.add('lost');
    const isRefused = own.readyState === EventSource.CLOSED;
    showState(
      isRefused ? 'refused: open the address that the bot printed' : 'the bot is not answering',
      'bad',
    );
  };
}

function choose(path) {
  hasChosen = true;
  if (path[0] !== view.path[0]) view.focus = { ...view.focus, branches: [] };
  view.path = path;
  showActors();
  connect();
}

byId('filter').oninput = showActors;
document.onvisibilitychange = connect;
showPlots([]);
connect();
