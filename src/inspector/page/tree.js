import { byId, element, pill, quiet, update } from './dom.js';

const MOST_LISTED = 100;

function toneOf({ state, healthy }) {
  if (healthy) return 'good';
  return state === 'failed' || state === 'open' ? 'bad' : 'warn';
}

function describe(states = []) {
  if (states.length === 1 && states[0][1] === 1) return states[0][0];
  return states.map(([state, count]) => `${count} ${state}`).join(', ');
}

/** One flat list of rows, so that each changes alone. */
export function showTree({ endpoints, focus, path }, choose) {
  function row(to, name, detail) {
    const ariaCurrent = String(JSON.stringify(to) === JSON.stringify(path));
    const label = element('span', { className: 'name' }, name);
    const title = to.join(' › ') || 'runtime';
    const button = element('button', { ariaCurrent, title }, label, detail);
    // An endpoint's own chart is what is most often wanted of it; a second click gives its account's.
    button.onclick = () => choose(to.length === 1 && to[0] !== path[0] ? [...to, 'endpoint'] : to);
    button.dataset.isOpen = to[0] === path[0];
    return to.reduce((inner) => element('ul', {}, element('li', {}, inner)), button);
  }

  function below(parent, branches = []) {
    return branches.flatMap(({ name, states, children }) => {
      const to = [...parent, name];
      const count = states.reduce((sum, [, each]) => sum + each, 0);
      const label = count > 1 ? `${name} ×${count}` : name;
      return [row(to, label, quiet(describe(states))), ...below(to, children)];
    });
  }

  const wanted = byId('filter').value.trim().toLowerCase();
  const matching = endpoints
    .filter(({ id, state }) => `${id} ${state}`.toLowerCase().includes(wanted))
    .sort((a, b) => a.healthy - b.healthy);
  const listed = matching.filter(({ id }, index) => index < MOST_LISTED || id === path[0]);
  const more = matching.length - listed.length;

  update(byId('tree'), [
    row([], 'runtime', quiet(describe(focus?.root))),
    ...listed.flatMap((endpoint) => [
      row([endpoint.id], endpoint.id, pill(toneOf(endpoint), endpoint.state)),
      ...(endpoint.id === path[0] ? below([endpoint.id], focus?.branches) : []),
    ]),
    ...(more > 0
      ? [element('p', { className: 'empty' }, `${more} more. Filter to find one.`)]
      : []),
  ]);
}
