import { byId, clock, element, empty, pill, quiet, update } from './dom.js';

/** Leaves out the ancestors that every state of a transition has in common. */
function shorten(from, to) {
  const paths = [...from, ...to].map((state) => state.split('.'));
  let common = 0;
  while (paths.every((path) => path.length > common + 1 && path[common] === paths[0][common]))
    common++;
  const name = (states) =>
    [
      ...new Set(
        states.map((state) =>
          state
            .split('.')
            .slice(common, common + 2)
            .join('.'),
        ),
      ),
    ].join(', ');
  return [name(from), name(to)];
}

export function showTransitions(transitions) {
  const rows = transitions.map(({ at, path, from, to }) => {
    const [before, after] = shorten(from, to);
    return element(
      'li',
      { title: `${from.join(', ')} → ${to.join(', ')}` },
      element(
        'p',
        { className: 'quiet' },
        element('time', {}, clock(at)),
        path.join(' › ') || 'runtime',
      ),
      element('p', {}, `${before} → `, element('b', {}, after)),
    );
  });
  update(byId('transitions'), rows.length > 0 ? rows : [empty('None since the page was started.')]);
}

async function mend(action, { endpoint, direction, id }) {
  try {
    const query = new URLSearchParams({ endpoint, direction, id });
    const response = await fetch(`${action}?${query}`, { method: 'POST' });
    byId('notice').textContent = response.ok ? '' : await response.text();
  } catch {
    byId('notice').textContent = 'The bot did not answer.';
  }
}

function letterRow(letter) {
  const { endpoint, direction, id, conversation, reason, error, text, failedAt } = letter;
  const isParked = reason === 'parked';
  const button = (label, action, warning) =>
    element(
      'button',
      { onclick: () => (!warning || confirm(warning)) && mend(action, letter) },
      label,
    );
  return element(
    'li',
    { title: id },
    element(
      'div',
      {},
      element(
        'p',
        {},
        pill(isParked ? 'warn' : 'bad', reason),
        ' ',
        element('b', {}, conversation ?? id),
      ),
      quiet(
        `${direction === 'in' ? 'Received on' : 'To send on'} ${endpoint} · ${clock(failedAt)}`,
      ),
    ),
    element('div', {}, element('p', { className: 'text' }, text), quiet(error)),
    element(
      'div',
      {},
      button('Retry', 'retry', isParked && 'This send may have arrived already. Send it again?'),
      button('Discard', 'discard', 'Erase this message for good?'),
    ),
  );
}

function blockedRow({ endpoint, direction, conversation, since, problem, remedy }) {
  return element(
    'li',
    { title: remedy },
    element(
      'p',
      {},
      element('b', {}, conversation),
      quiet(` ${endpoint} ${direction}box, since ${clock(since)}`),
    ),
    element('p', {}, problem),
  );
}

function hostRow({ host = 'unnamed', pid, state, holds = [] }) {
  return element(
    'li',
    { title: holds.join(', ') },
    element(
      'p',
      {},
      element('b', {}, host),
      quiet(` ${pid ?? ''} `),
      pill(state === 'running' ? 'good' : 'warn', state),
    ),
    element('p', { className: 'quiet' }, `Holds ${holds.join(', ') || 'no connection'}`),
  );
}

export function showTrouble({
  error,
  hosts = [],
  blocked = [],
  letters = [],
  dead = 0,
  parked = 0,
}) {
  byId('hosts').hidden = !hosts.some(({ holds }) => holds);
  update(byId('hosts'), hosts.map(hostRow));
  const rest = dead + parked - letters.length;
  byId('letter-count').textContent = error ? '' : `${dead} dead, ${parked} parked`;
  update(
    byId('blocked'),
    blocked.length > 0 ? blocked.map(blockedRow) : [empty(error ?? 'No conversation is held up.')],
  );
  update(byId('letters'), [
    ...(letters.length > 0 ? letters.map(letterRow) : [empty(error ?? 'Nothing is set aside.')]),
    ...(rest > 0 ? [empty(`${rest} more. "hawser dead list" shows them all.`)] : []),
  ]);
}
