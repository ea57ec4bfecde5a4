// Zooms and pans the chart. The browser's own scrolling pans it for a wheel, a finger and the arrow keys.
import { byId } from './dom.js';

const LARGEST = 3;
const STEP = 1.25;
const PADDING = 24;

const stage = byId('chart');
const picture = () => stage.querySelector('svg');
let scale = 1;

/** The scale at which the whole chart is in sight. */
function whole({ viewBox: { baseVal: size } }) {
  const [width, height] = [stage.clientWidth - PADDING, stage.clientHeight - PADDING];
  return Math.min(1, width / size.width, height / size.height);
}

function middleOf(node) {
  const { x, y, width, height } = node.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

/** Whatever is at `point` on the screen stays there. */
function zoomTo(wanted, point = middleOf(stage)) {
  const svg = picture();
  if (!svg) return;
  const before = svg.getBoundingClientRect();
  scale = Math.min(Math.max(wanted, whole(svg)), LARGEST);
  svg.style.width = `${svg.viewBox.baseVal.width * scale}px`;
  const after = svg.getBoundingClientRect();
  const growth = after.width / before.width;
  stage.scrollBy(
    after.x + (point.x - before.x) * growth - point.x,
    after.y + (point.y - before.y) * growth - point.y,
  );
  byId('scale').value = `${Math.round(scale * 100)}%`;
}

export function centre(node) {
  const [from, to] = [middleOf(node), middleOf(stage)];
  stage.scrollBy(from.x - to.x, from.y - to.y);
}

/** Shows as much as fits around the active state. A smaller scale would make the text hard to read. */
export function fit() {
  if (!picture()) return;
  zoomTo(1);
  centre(stage.querySelector('.leaf.active') ?? picture());
}

const zoomIn = () => zoomTo(scale * STEP);
const zoomOut = () => zoomTo(scale / STEP);
byId('zoom').onclick = fit;
byId('zoom-in').onclick = zoomIn;
byId('zoom-out').onclick = zoomOut;

stage.onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (!ctrlKey && !metaKey) ({ '+': zoomIn, '=': zoomIn, '-': zoomOut, 0: fit })[key]?.();
};

// A pinch on a touchpad comes as this event too.
stage.addEventListener(
  'wheel',
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomTo(scale * STEP ** Math.min(Math.max(-event.deltaY / 30, -1), 1), event);
  },
  { passive: false },
);

stage.onpointerdown = ({ pointerType, pointerId, button, target }) => {
  // The stage itself is the target only on its scroll bars and margins.
  if (pointerType === 'mouse' && button === 0 && target !== stage)
    stage.setPointerCapture(pointerId);
};
stage.onpointermove = ({ pointerId, pointerType, movementX, movementY }) => {
  if (pointerType === 'mouse' && stage.hasPointerCapture(pointerId))
    stage.scrollBy(-movementX, -movementY);
};

let lastSpread;

function pinch(event) {
  if (event.touches.length !== 2) return void (lastSpread = undefined);
  if (event.cancelable) event.preventDefault();
  const [a, b] = event.touches;
  const spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const between = { x: (a.clientX + b.clientX) / 2, y: (a.clientY + b.clientY) / 2 };
  if (lastSpread) zoomTo((scale * spread) / lastSpread, between);
  lastSpread = spread;
}

for (const type of ['touchstart', 'touchmove', 'touchend', 'touchcancel']) {
  stage.addEventListener(type, pinch, { passive: false });
}
