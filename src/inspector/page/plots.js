import { byId, date, element, number, quiet, update } from './dom.js';

const SECONDS = 120;
const HEIGHT = 30;
const RATES = [
  ['received', 'Received', ''],
  ['handled', 'Handled', 'good'],
  ['sent', 'Sent', 'good'],
  ['failed', 'Failures', 'bad'],
];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** The least of 1, 2, 5, 10, 20 and so on that is not below `peak`. */
function topFor(peak) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, peak)));
  return [1, 2, 5, 10].map((step) => step * unit).find((top) => top >= peak);
}

/** The samples of the last `seconds`, newest first, each with how long ago it began. */
function lastOf(samples, seconds) {
  let age = 0;
  return samples
    .toReversed()
    .map((sample) => ({ ...sample, endedAgo: age, beganAgo: (age += sample.seconds) }))
    .filter(({ endedAgo }) => endedAgo < seconds);
}

function countOf(samples, key) {
  return samples.reduce((count, sample) => count + Math.round(sample[key] * sample.seconds), 0);
}

/** A slow rate would round to zero, so it is shown as a count. */
function rateOf(samples, key) {
  const recent = lastOf(samples, 5);
  const perSecond = countOf(recent, key) / recent.at(-1)?.beganAgo;
  if (perSecond >= 1) return `${number(Math.round(perSecond))} a second`;
  return `${number(countOf(lastOf(samples, 60), key))} in the last minute`;
}

function figure(samples, { key, title, tone, total, note, unit }) {
  const top = topFor(Math.max(0, ...samples.map((sample) => sample[key])));
  const y = (value) => HEIGHT * (1 - value / top);
  const steps = samples.map(
    (sample) => `V${y(sample[key])}H${Math.max(0, SECONDS - sample.beganAgo)}`,
  );
  const outline = `M${SECONDS},${y(samples[0]?.[key] ?? 0)}${steps.join('')}`;
  const label = `${title} in the last two minutes, on a scale from 0 to ${top}${unit}`;
  const axis = (className, ...ends) =>
    element(
      'p',
      { className },
      ends.map((end) => quiet(`${end} `)),
    );
  return element(
    'figure',
    { className: tone },
    element('figcaption', {}, element('span', {}, title), ' ', element('b', {}, total)),
    element('p', { className: 'note quiet' }, note),
    shape(
      'svg',
      {
        viewBox: `0 0 ${SECONDS} ${HEIGHT}`,
        preserveAspectRatio: 'none',
        role: 'img',
        'aria-label': label,
      },
      shape('path', { class: 'area', d: `${outline}V${HEIGHT}H${SECONDS}Z` }),
      shape('path', { class: 'outline', d: outline }),
    ),
    axis('y axis', `${number(top)}${unit}`, 0),
    axis('x axis', '2 min ago', 'now'),
  );
}

export function showPlots({ rates, totals, trouble }) {
  if (!totals) return;
  const figures = RATES.map(([key, title, tone]) => {
    return { key, title, tone, total: number(totals[key]), note: rateOf(rates, key), unit: '/s' };
  });
  const backlog = trouble?.backlog ?? rates.at(-1)?.backlog;
  const total = backlog === undefined ? '…' : number(backlog);
  figures.push({
    key: 'backlog',
    title: 'Backlog',
    tone: 'warn',
    total,
    note: 'inboxes and outboxes',
    unit: '',
  });
  const samples = lastOf(rates, SECONDS);
  update(
    byId('plots'),
    figures.map((one) => figure(samples, one)),
  );
  const { since, repeated } = totals;
  const repeats = repeated > 0 && ` Repeats dropped: ${number(repeated)}.`;
  update(byId('since'), 'Totals of this process since ', date(since), '.', repeats);
}
