// The page of any XState actor.
import { showChart } from './chart.js';
import { createConnection } from './connection.js';
import { at, byId, element, number, pill, quiet, update } from './dom.js';
import { showTransitions } from './transitions.js';

const TONES = { running: 'good', done: 'good', crashed: 'bad' };
const TYPING_MS = 250;

/** The latest of each frame, and the path of the chosen actor. */
const view = { path: [], transitions: [] };
let typingTimer;

const { connect, showStatus } = createConnection({
  subject: 'program',
  frames: ['beat', 'root', 'actors', 'focus', 'transitions'],
  query: () => `${at(view.path)}&${new URLSearchParams({ filter: byId('filter').value.trim() })}`,
  receive(name, value) {
    view[name] = value;
    if (name === 'focus') void showChart(value, view.path);
  },
  draw,
});

function choose(path) {
  view.path = path;
  draw();
  connect();
}

function row({ path, state, status }) {
  const key = JSON.stringify(path);
  const own = {
    key,
    ariaCurrent: String(key === JSON.stringify(view.path)),
    title: path.join(' › ') || view.root.name,
    style: `--depth: ${path.length}`,
    onclick: () => choose(path),
  };
  const name = element('span', {}, path.at(-1) ?? view.root.name);
  return element('button', own, name, status === 'crashed' ? pill('bad', state) : quiet(state));
}

function draw() {
  const { root, actors, path, transitions } = view;
  const count = actors && `${number(actors.total)} ${actors.total === 1 ? 'actor' : 'actors'}`;
  showStatus(TONES[root?.status] ?? 'warn', root?.status ?? 'connecting', count);
  if (!actors) return;
  const { rows, more } = actors;
  byId('stately').hidden = !root.hasStately;
  update(byId('path'), [root.name, ...path].join(' › '));
  update(
    byId('tree'),
    rows.map(row),
    more > 0 && element('div', { className: 'empty' }, `${number(more)} more. Filter to find one.`),
  );
  showTransitions(transitions, root.name);
}

byId('filter').oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(connect, TYPING_MS);
};
connect();
