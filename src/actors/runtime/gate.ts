import { createActor } from 'xstate';
import { codeOf, HawserError } from '../../core/errors.ts';
import { IngressBacklogFullError } from '../../core/ingress-queue.ts';
import type { Entry, EntryResult } from '../../core/queue.ts';
import { gateChart, type GatePorts } from '../../machines/gate.ts';
import { BlockedCursors } from '../queue/blocked-cursors.ts';
import type { Offers } from '../queue/offers.ts';

const MAX_HELD_EVENTS = 10_000;
const MAX_HELD_CHARS = 64 * 1024 * 1024;

/** The gate chart, with the events that it holds. */
export interface Gate extends Pick<Offers, 'offer' | 'cursor'> {
  open(after?: Promise<void>): void;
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
  const held: Held[] = [];
  let heldChars = 0;
  /** Kept separate from the inbox's, since the held events came before any refusal and must still be admitted. */
  const blocked = new BlockedCursors();
  const ports: GatePorts = {
    admitHeld() {
      for (const { entry, resolve } of held.splice(0)) resolve(offers.offer(entry));
    },
    refuseHeld() {
      for (const { reject } of held.splice(0)) reject(shutError());
    },
  };
  const actor = createActor(gateChart, { input: ports }).start();

  /** Reads the chart's state, since an event for each message would be too slow. */
  function offer(entry: Entry): Promise<EntryResult> {
    const state = actor.getSnapshot().value;
    if (state === 'shut') return Promise.reject(shutError());
    if (!blocked.tryPass(entry)) return Promise.reject(new IngressBacklogFullError());
    if (state === 'open') return offers.offer(entry);
    if (held.length >= MAX_HELD_EVENTS || heldChars >= MAX_HELD_CHARS) {
      blocked.block([entry]);
      return Promise.reject(new IngressBacklogFullError());
    }
    heldChars += entry.row?.payload.length ?? 0;
    return new Promise((resolve, reject) => {
      if (held.push({ entry, resolve, reject }) === 1) onHold();
    });
  }

  return {
    offer,
    cursor: (key) => blocked.unblockBy(key, () => offers.cursor(key)),
    open: (after) => actor.send({ type: 'open', after }),
    shut: () => actor.send({ type: 'shut' }),
  };
}
