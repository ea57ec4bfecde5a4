import { byId, element, quiet } from './dom.js';

const SECONDS = 120;
const HEIGHT = 30;
const PLOTS = [
  ['received', 'Received /s', ''],
  ['handled', 'Handled /s', 'good'],
  ['sent', 'Sent /s', 'good'],
  ['failed', 'Failures /s', 'bad'],
  ['backlog', 'Backlog', 'warn'],
];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function plot(values) {
  const peak = Math.max(1, ...values);
  // Until there are two minutes to show, what there is takes the whole width.
  const width = Math.min(SECONDS, Math.max(values.length, 10)) - 1;
  const left = width + 1 - values.length;
  const points = values.map(
    (value, n) => `${left + n},${HEIGHT - 1 - (value / peak) * (HEIGHT - 3)}`,
  );
  return shape(
    'svg',
    { viewBox: `0 0 ${width} ${HEIGHT}`, preserveAspectRatio: 'none', role: 'img' },
    shape('title', {}, `Peak ${Math.max(0, ...values)} in the last ${values.length} s`),
    shape('path', { d: `M${left},${HEIGHT} ${points.join(' ')} V${HEIGHT}Z` }),
    shape('polyline', { points: points.join(' ') }),
  );
}

export function showPlots(samples) {
  const figures = PLOTS.map(([key, title, className]) => {
    const values = samples.map((sample) => sample[key]);
    const now = element('b', {}, Math.round(values.at(-1) ?? 0).toLocaleString());
    return element(
      'figure',
      { className },
      element('figcaption', {}, quiet(title), now),
      plot(values),
    );
  });
  byId('plots').replaceChildren(...figures);
}
