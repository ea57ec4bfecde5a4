import { byId, element, number, pill, quiet, update } from './dom.js';
import { createOrder } from './rows.js';
import { countsInWords } from './timers.js';

const MAX_LISTED = 100;
const order = createOrder(byId('tree'), ({ id }) => id);

function toneOf({ state, healthy }) {
  if (healthy) return 'good';
  return state === 'failed' || state === 'open' ? 'bad' : 'warn';
}

/** `waitingForLink` becomes `waiting for link`. */
export const inWords = (state) => state.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

function describe(states = []) {
  if (states.length === 1 && states[0][1] === 1) return inWords(states[0][0]);
  return states.map(([state, count]) => `${count} ${inWords(state)}`).join(', ');
}

/** The path of the chart to show for an endpoint. On a shared store only the lease's holder connects. */
export function pathOf({ id, state }, { isShared }) {
  if (!isShared) return [id, 'endpoint'];
  return state === 'standby' ? [id, 'lease'] : [id, 'lease', 'endpoint'];
}

export function showTree({ runtime, endpoints, focus, path, trouble }, choose) {
  function row(to, name, detail, target = to) {
    const key = JSON.stringify(to);
    const own = {
      key,
      ariaCurrent: String(key === JSON.stringify(path)),
      title: to.join(' › ') || 'runtime',
      style: `--depth: ${to.length}`,
      onclick: () => choose(target),
    };
    return element('button', own, element('span', {}, name), detail);
  }

  function below(endpoint, parent, branches = []) {
    return branches.flatMap(({ name, states, children }) => {
      const to = [...parent, name];
      const count = states.reduce((sum, [, each]) => sum + each, 0);
      const label = count > 1 ? `${name} ×${count}` : name;
      // The regions of this chart mean nothing without their picture.
      const words = name === 'endpoint' ? endpoint.state : describe(states);
      return [row(to, label, quiet(words)), ...below(endpoint, to, children)];
    });
  }

  const stored = new Map(trouble?.queues?.map((queue) => [queue.id, queue]));

  function rowsOf(endpoint) {
    const { id, state, isRemoved } = endpoint;
    const { backlog, ...counts } = stored.get(id) ?? {};
    const notes = [backlog > 0 && `${number(backlog)}\u00a0queued`, countsInWords(counts)].filter(
      Boolean,
    );
    const name = [id, notes.length > 0 && quiet(` ${notes.join(', ')}`)];
    const badge = pill(toneOf(endpoint), state);
    if (isRemoved)
      return element('p', { key: id, style: '--depth: 1' }, element('span', {}, name), badge);
    if (id !== path[0]) return row([id], name, badge, pathOf(endpoint, runtime));
    // A second click gives the account's own chart.
    return [row([id], name, badge), ...below(endpoint, [id], focus?.branches)];
  }

  const own = new Set(endpoints.map(({ id }) => id));
  const removed = (trouble?.queues ?? [])
    .filter(({ id, state }) => !own.has(id) && state === 'unserved')
    .map(({ id }) => ({ id, state: 'removed', healthy: false, isRemoved: true }));
  const wanted = byId('filter').value.trim().toLowerCase();
  const matching = [...endpoints, ...removed]
    .filter(({ id, state }) => `${id} ${state}`.toLowerCase().includes(wanted))
    .sort((a, b) => a.healthy - b.healthy);
  const listed = matching.filter(({ id }, index) => index < MAX_LISTED || id === path[0]);
  const more = matching.length - listed.length;

  update(
    byId('tree'),
    row([], 'runtime', quiet(inWords(runtime.state))),
    order
      .arrange(listed)
      .filter(({ isGone }) => !isGone)
      .flatMap(rowsOf),
    more > 0 && element('div', { className: 'empty' }, `${number(more)} more. Filter to find one.`),
  );
}
