import { byId, date, element, empty, number, quiet, update } from './dom.js';

/** Leaves out the ancestors that every state of a transition has in common. */
function shorten(from, to) {
  const paths = [...from, ...to].map((state) => state.split('.'));
  let common = 0;
  while (paths.every((path) => path.length > common + 1 && path[common] === paths[0][common]))
    common++;
  const trim = (path) => path.slice(common, common + 2).join('.');
  const name = (states) => [...new Set(states.map((state) => trim(state.split('.'))))].join(', ');
  return [name(from), name(to)];
}

export function showTransitions(transitions, rootName) {
  const rows = transitions.map(({ number: key, at, path, from, to, event, times }) => {
    const [before, after] = shorten(from, to);
    return element(
      'li',
      { key, title: `${from.join(', ')} → ${to.join(', ')}` },
      element('p', { className: 'quiet' }, date(at), path.join(' › ') || rootName),
      element(
        'p',
        {},
        before ? `${before} → ` : 'still ',
        element('b', {}, after),
        event && quiet(` on ${event}`, times > 1 && ` ×${number(times)}`),
      ),
    );
  });
  const total = transitions[0]?.number ?? 0;
  update(
    byId('transition-count'),
    total > rows.length && `last ${rows.length} of ${number(total)}`,
  );
  update(byId('transitions'), rows.length > 0 ? rows : empty('None since the page was started.'));
}
