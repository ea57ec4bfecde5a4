// The page's plots, as SVG on a white ground so that they also read on a dark page.
import { formatNumber, unitOf } from '../harness/report.mjs';

const WIDTH = 860;
const [OURS, THEIRS, INK] = ['#1565c0', '#a8b1ba', '#1f2328'];
const RACES = ['throughput', 'postgres', 'frames'];

function element(name, attributes, content = '') {
  const rounded = (value) => (typeof value === 'number' ? Math.round(value) : value);
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${rounded(value)}"`);
  return `<${name}${pairs.join('')}>${content}</${name}>`;
}

function text(x, y, words, attributes) {
  const escaped = words.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return element('text', { x, y, ...attributes }, escaped);
}

const heading = (x, y, words) => text(x, y, words, { 'font-weight': 'bold' });

function picture(height, parts) {
  const ground = element('rect', { width: WIDTH, height, fill: 'white' });
  const attributes = {
    xmlns: 'http://www.w3.org/2000/svg',
    viewBox: `0 0 ${WIDTH} ${height}`,
    'font-family': 'sans-serif',
    'font-size': 13,
    fill: INK,
  };
  return `${element('svg', attributes, ['', ground, ...parts, ''].join('\n'))}\n`;
}

/** A bar from zero to each median, and a line from the lowest round to the highest. */
function bars(races) {
  const [left, room, row] = [490, 300, 24];
  const parts = [];
  let y = 0;
  for (const { title, figure, ran } of races) {
    y += 36;
    parts.push(heading(16, y, `${title} (${unitOf(figure)})`));
    const most = Math.max(...ran.map(({ figures }) => figures[figure].max));
    const x = (value) => left + (value / most) * room;
    for (const { label, isPeer, figures } of ran) {
      const { median, min, max } = figures[figure];
      const fill = isPeer ? THEIRS : OURS;
      y += row;
      parts.push(
        text(left - 10, y, label, { 'text-anchor': 'end' }),
        element('rect', { x: left, y: y - 13, width: x(median) - left, height: 17, fill }),
        element('line', { x1: x(min), x2: x(max), y1: y - 4, y2: y - 4, stroke: INK }),
        text(x(max) + 6, y, formatNumber(median)),
      );
    }
  }
  return picture(y + 24, parts);
}

/** One small chart for each series, from zero to its peak. */
function lines({ series, settings }) {
  const [top, bottom] = [56, 156];
  const entries = Object.entries(series);
  const step = WIDTH / entries.length;
  const parts = entries.flatMap(([name, samples], n) => {
    const [left, right] = [n * step + 16, (n + 1) * step - 16];
    const peak = Math.max(...samples);
    const points = samples.map((value, at) => {
      const x = left + ((at + 1) / samples.length) * (right - left);
      return `${Math.round(x)},${Math.round(bottom - (value / peak) * (bottom - top))}`;
    });
    return [
      heading(left, 24, unitOf(name)),
      text(left, 44, `peak ${formatNumber(peak)}`),
      element('path', { d: `M${left} ${top}V${bottom}H${right}`, fill: 'none', stroke: THEIRS }),
      element('polyline', { points: points.join(' '), fill: 'none', stroke: OURS }),
      text(left, bottom + 18, '0'),
      text(right, bottom + 18, `${settings.seconds} s`, { 'text-anchor': 'end' }),
    ];
  });
  return picture(bottom + 32, parts);
}

/** Only those for which there are results. */
export function plotsOf({ scenarios }) {
  const races = scenarios
    .filter(({ name }) => RACES.includes(name))
    .map(({ title, figures: [figure], contestants }) => {
      return { title, figure, ran: contestants.filter(({ figures }) => figures) };
    })
    .filter(({ ran }) => ran.length > 0);
  const soak = scenarios.find(({ name }) => name === 'soak')?.contestants[0];
  return [
    races.length > 0 && {
      name: 'rates',
      file: 'performance.svg',
      description: 'Bars of the rates of Hawser and its peers',
      svg: bars(races),
    },
    soak?.series && {
      name: 'soak',
      file: 'performance-soak.svg',
      description: 'Heap, resident memory, handles and file size during the soak',
      svg: lines(soak),
    },
  ].filter(Boolean);
}
