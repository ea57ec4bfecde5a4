import { at, byId, element } from './dom.js';

const pictures = new Map();
const stage = byId('chart');
let latest;
let shown;
let followed;

async function fetchPicture(path) {
  const response = await fetch(`chart.svg?${at(path)}`);
  if (!response.ok) throw new Error(await response.text());
  return new DOMParser().parseFromString(await response.text(), 'image/svg+xml').documentElement;
}

function say(text) {
  shown = undefined;
  stage.replaceChildren(element('p', { className: 'empty' }, text));
}

/** Scrolls to an active state when none is in sight, once for each change of state. */
function follow(key) {
  if (key === followed) return;
  followed = key;
  const lit = [...stage.querySelectorAll('.leaf.active')];
  const view = stage.getBoundingClientRect();
  const boxes = lit.map((state) => state.getBoundingClientRect());
  const isSeen = ({ left, right, top, bottom }) =>
    left >= view.left && right <= view.right && top >= view.top && bottom <= view.bottom;
  if (boxes.length === 0 || boxes.some(isSeen)) return;
  const [{ x, y, width, height }] = boxes;
  stage.scrollBy(
    x + width / 2 - view.x - view.width / 2,
    y + height / 2 - view.y - view.height / 2,
  );
}

function light({ chart, active, passed }) {
  for (const state of stage.querySelectorAll('[data-state]')) {
    const id = state.dataset.state;
    state.classList.toggle('active', active.includes(id) && id !== chart);
    state.classList.toggle('passed', passed.includes(id) && id !== chart);
  }
  follow(active.join());
}

export async function showChart(focus, path) {
  const { chart } = (latest = focus);
  if (chart === undefined) return say('This actor is not running.');
  if (chart !== shown) {
    say('Drawing…');
    if (!pictures.has(chart)) pictures.set(chart, fetchPicture(path));
    try {
      const picture = await pictures.get(chart);
      if (latest !== focus) return;
      stage.replaceChildren(picture);
      shown = chart;
      followed = undefined;
    } catch (error) {
      pictures.delete(chart);
      return say(`The chart could not be drawn. ${error.message}`);
    }
  }
  light(focus);
}

byId('zoom').onclick = ({ target }) => {
  target.ariaPressed = String(stage.classList.toggle('fit'));
  followed = undefined;
  if (shown) light(latest);
};
