import { codeOf, HawserError } from '../../core/errors.ts';
import { IngressBacklogFullError } from '../../core/ingress-queue.ts';
import type { Entry, EntryResult } from '../../core/queue.ts';
import { Gaps } from '../queue/gaps.ts';
import type { Offers } from '../queue/offers.ts';

const MAX_HELD_EVENTS = 10_000;
const MAX_HELD_CHARS = 64 * 1024 * 1024;

/** Stands between an adapter and its inbox: it holds offers, then admits them, then refuses them. */
export interface Gate extends Pick<Offers, 'offer' | 'cursor'> {
  /** Passes on what it holds, in order, and everything after. A gate that was shut stays so. */
  open(): void;
  /** Refuses what it holds, and everything after. */
  shut(): void;
}

interface Held {
  entry: Entry;
  resolve: (result: Promise<EntryResult>) => void;
  reject: (error: unknown) => void;
}

function shutError(): HawserError {
  return new HawserError(
    'gate_shut',
    'This endpoint has been replaced, removed or stopped, so the event was not stored.',
    'Do not acknowledge it.',
  );
}

export function isGateRefusal(error: unknown): boolean {
  return codeOf(error) === 'gate_shut';
}

export function createGate(offers: Pick<Offers, 'offer' | 'cursor'>, onHold: () => void): Gate {
  let state: 'holding' | 'open' | 'shut' = 'holding';
  const held: Held[] = [];
  let heldChars = 0;
  /** The gate's own, since what it holds came before its refusals and must still be admitted. */
  const gaps = new Gaps();

  function offer(entry: Entry): Promise<EntryResult> {
    if (state === 'shut') return Promise.reject(shutError());
    if (!gaps.admits(entry)) return Promise.reject(new IngressBacklogFullError());
    if (state === 'holding' && (held.length >= MAX_HELD_EVENTS || heldChars >= MAX_HELD_CHARS)) {
      gaps.open([entry]);
      return Promise.reject(new IngressBacklogFullError());
    }
    if (state === 'open') return offers.offer(entry);

    heldChars += entry.row?.payload.length ?? 0;
    return new Promise((resolve, reject) => {
      if (held.push({ entry, resolve, reject }) === 1) onHold();
    });
  }

  return {
    offer,
    cursor: (key) => gaps.closeBy(key, () => offers.cursor(key)),
    open() {
      if (state === 'shut') return;
      state = 'open';
      for (const { entry, resolve } of held.splice(0)) resolve(offers.offer(entry));
    },
    shut() {
      state = 'shut';
      for (const { reject } of held.splice(0)) reject(shutError());
    },
  };
}
