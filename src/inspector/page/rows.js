// What the long lists share: rows that stay put while they are in use, and a pager.
import { element, isSelected, number, quiet, update } from './dom.js';

/** A pointer that has not moved for this long no longer holds the rows in place. */
const RESTING_MS = 60_000;
/** The rows stay in place this long after a tap, since a finger leaves the screen between two taps. */
const TAP_MS = 3000;
const MAX_ROWS = 200;

/**
 * While someone points at `list`, or has the keyboard's focus or a selection in it, no row moves. A new
 * item then goes last, and one that has left stays, marked `isGone`.
 */
export function createOrder(list, keyOf) {
  let shown = [];
  let heldUntil = 0;
  let restsUntil = 0;
  list.addEventListener('pointerdown', () => (heldUntil = performance.now() + TAP_MS));
  list.addEventListener('pointermove', ({ pointerType }) => {
    if (pointerType !== 'touch') restsUntil = performance.now() + RESTING_MS;
  });
  list.addEventListener('pointerleave', () => (restsUntil = 0));

  function isInUse() {
    const isPointedAt = performance.now() < Math.max(heldUntil, restsUntil);
    return isPointedAt || isSelected(list) || list.querySelector(':focus-visible') !== null;
  }

  return {
    arrange(items) {
      if (!isInUse()) return (shown = items);
      const fresh = new Map(items.map((item) => [keyOf(item), item]));
      const kept = shown.map((old) => fresh.get(keyOf(old)) ?? { ...old, isGone: true });
      for (const old of shown) fresh.delete(keyOf(old));
      return (shown = [...kept, ...fresh.values()].slice(0, MAX_ROWS));
    },
    /** Call this when the user asks for other rows. */
    reset() {
      shown = [];
      list.scrollTop = 0;
    },
  };
}

export const totalOf = ({ total, hasUncounted }) =>
  `${hasUncounted ? 'at least ' : ''}${number(total)}`;

/** `go` is given the number of items to skip. */
export function showPager(pager, page, [back, forward], go) {
  const { skip = 0, limit, total = 0, hasUncounted } = page ?? {};
  pager.hidden = skip === 0 && !(total > limit);
  if (pager.hidden) return;
  const end = Math.min(skip + limit, total);
  // A button that is disabled outright would lose the focus.
  const button = (label, to, isPossible) =>
    element('button', { ariaDisabled: !isPossible, onclick: () => isPossible && go(to) }, label);
  update(
    pager,
    quiet(
      skip < end ? `${number(skip + 1)} to ${number(end)} of ${totalOf(page)}` : 'Past the end',
    ),
    button(back, Math.max(0, skip - limit), skip > 0),
    button(forward, skip + limit, end < total || hasUncounted === true),
  );
}
