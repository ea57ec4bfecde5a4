import { at, byId, element } from './dom.js';
import { centre, fit } from './zoom.js';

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

function showMessage(text) {
  shown = undefined;
  stage.replaceChildren(element('p', { className: 'empty' }, text));
}

/** Brings the first active state into sight when it changes. Other regions never move the view. */
function follow() {
  const leaf = stage.querySelector('.leaf.active');
  if (!leaf || leaf === followed) return;
  followed = leaf;
  const view = stage.getBoundingClientRect();
  const { x, y, right, bottom } = leaf.getBoundingClientRect();
  if (x >= view.x && right <= view.right && y >= view.y && bottom <= view.bottom) return;
  centre(leaf);
}

function highlight({ chart, active, passed }) {
  for (const state of stage.querySelectorAll('[data-state]')) {
    const id = state.dataset.state;
    state.classList.toggle('active', active.includes(id) && id !== chart);
    state.classList.toggle('passed', passed.includes(id) && id !== chart);
  }
  follow();
}

export async function showChart(focus, path) {
  const chart = (latest = focus).picture ?? focus.chart;
  if (focus.isPresent) return showMessage('This actor is not a machine, so it has no chart.');
  if (chart === undefined) return showMessage('This actor is not running.');
  if (chart !== shown) {
    showMessage('Drawing…');
    if (!pictures.has(chart)) pictures.set(chart, fetchPicture(path));
    try {
      const picture = await pictures.get(chart);
      if (latest !== focus) return;
      stage.replaceChildren(picture);
      fit();
      shown = chart;
      followed = undefined;
    } catch (error) {
      pictures.delete(chart);
      return showMessage(`The chart could not be drawn. ${error.message}`);
    }
  }
  highlight(focus);
}
