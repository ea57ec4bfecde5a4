// The timers and open questions that are due soonest.
import { byId, dateWithYear, element, empty, number, pill, quiet, update } from './dom.js';

const count = (total, noun) =>
  total > 0 && `${number(total)}\u00a0${noun}${total === 1 ? '' : 's'}`;

/** Such as `3 timers, 1 question`. It is empty if there are none. */
export const countsInWords = ({ timers, questions }) =>
  [count(timers, 'timer'), count(questions, 'question')].filter(Boolean).join(', ');

export const hasOverdue = (trouble) => trouble?.next?.some(({ isOverdue }) => isOverdue);

function timerRow({ endpoint, conversation, kind, name, dueAt, cron, timeZone, isOverdue }) {
  const verb = kind === 'timer' ? 'due ' : 'times out ';
  return element(
    'li',
    { key: JSON.stringify([endpoint, conversation, kind, name]) },
    element('p', { className: 'name' }, element('b', {}, conversation)),
    element(
      'p',
      {},
      pill('', kind),
      ' ',
      element('span', { className: 'text' }, name),
      quiet(` · on ${endpoint}`, cron && ` · repeats at ${cron}, ${timeZone}`),
    ),
    element(
      'p',
      { className: 'name' },
      isOverdue && pill('warn', 'overdue'),
      dueAt === undefined ? quiet('no deadline') : quiet(verb, dateWithYear(dueAt)),
    ),
  );
}

export function showTimers(trouble) {
  const { timers, questions, next = [] } = trouble;
  const more =
    next.length > 0 && timers + questions > next.length && `; the next ${next.length} are shown`;
  byId('due').hidden = !(timers + questions > 0);
  update(byId('timer-count'), countsInWords(trouble), more);
  update(
    byId('timers'),
    next.length > 0 ? next.map(timerRow) : empty('All have come due, and are queued.'),
  );
}
