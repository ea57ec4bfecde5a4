import { byId, date, element, empty, number, pill, quiet, update } from './dom.js';
import { createOrder, showPager, totalOf } from './rows.js';

const MAX_PROBLEM_LENGTH = 400;

const keyOf = ({ endpoint, direction, id }) => JSON.stringify([endpoint, direction, id]);
export const blockedOrder = createOrder(byId('blocked'), keyOf);

/** A problem quotes an error, which may be of any length. */
function describe(problem) {
  const characters = Array.from(problem);
  const rest = characters.splice(MAX_PROBLEM_LENGTH);
  const more = element('summary', {}, `${number(rest.length)} more characters`);
  return [
    element('p', {}, characters.join('')),
    rest.length > 0 && element('details', {}, more, rest.join('')),
  ];
}

function blockedRow(finding) {
  const { endpoint, direction, id, conversation, since, problem, remedy, isGone } = finding;
  return element(
    'li',
    { key: keyOf(finding) },
    element(
      'p',
      { className: 'name' },
      element('b', {}, conversation ?? id),
      isGone && pill('', 'off the list'),
    ),
    describe(problem),
    element('p', { className: 'quiet' }, remedy),
    element('p', { className: 'quiet' }, `${endpoint} ${direction}box · since `, date(since)),
  );
}

export function showBlocked({ error, blocked = [], pages }, go) {
  const none = pages?.blocked.total > 0 ? 'None is on this page.' : 'No conversation is held up.';
  update(byId('blocked-count'), pages && totalOf(pages.blocked));
  update(
    byId('blocked'),
    blockedOrder.arrange(blocked).map(blockedRow),
    blocked.length === 0 && empty(error ?? none),
  );
  showPager(byId('blocked-pager'), pages?.blocked, ['Previous', 'Next'], go);
}

function hostRow({ host = 'unnamed', pid, state, holds = [] }) {
  return element(
    'li',
    {},
    element(
      'p',
      { className: 'name' },
      element('b', {}, host),
      quiet(pid),
      pill(state === 'running' ? 'good' : 'warn', state),
    ),
    element('p', { className: 'quiet' }, `Holds ${holds.join(', ') || 'no connection'}`),
  );
}

export function showHosts({ hosts = [] }) {
  byId('hosts').hidden = !hosts.some(({ holds }) => holds);
  update(byId('hosts'), hosts.map(hostRow));
}
