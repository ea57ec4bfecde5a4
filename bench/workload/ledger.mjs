// The check behind every run. Events are numbered from 0, and a lane must see its numbers rise.

/** `laneOf(seq)` gives a lane's number, which is below the number of events. */
export function createLedger({ events, laneOf, isOrdered = true, stallMs = 60_000 }) {
  const seen = new Uint8Array(events);
  const latest = new Int32Array(events).fill(-1);
  const faults = { repeated: 0, unknown: 0, reordered: 0 };
  let distinct = 0;
  let onFull = () => {};

  function record(seq) {
    if (!Number.isInteger(seq) || seq < 0 || seq >= events) faults.unknown++;
    else if (seen[seq]) faults.repeated++;
    else recordFirst(seq);
  }

  function recordFirst(seq) {
    seen[seq] = 1;
    const lane = laneOf(seq);
    if (seq < latest[lane]) faults.reordered++;
    else latest[lane] = seq;
    if (++distinct === events) onFull();
  }

  /**
   * Throws on any fault. A system that promises no order only has its reordering counted. A run that
   * stops early says how many events are still `stored`.
   */
  function verify({ stored = 0 } = {}) {
    const broken = Object.entries({ lost: events - stored - distinct, ...faults })
      .filter(([fault, count]) => count !== 0 && (isOrdered || fault !== 'reordered'))
      .map(([fault, count]) => `${count} ${fault}`);
    if (broken.length > 0) throw new Error(`Of ${events} events: ${broken.join(', ')}.`);
    return isOrdered ? {} : { reordered: faults.reordered };
  }

  /** Resolves at the last event. What is missing after `stallMs` with nothing new counts as lost. */
  async function whenFull() {
    let watch;
    await new Promise((resolve) => {
      if (distinct === events) return resolve();
      onFull = resolve;
      let before = distinct;
      watch = setInterval(() => (distinct === before ? resolve() : (before = distinct)), stallMs);
    });
    clearInterval(watch);
    if (distinct < events) verify();
  }

  return { record, verify, whenFull };
}
