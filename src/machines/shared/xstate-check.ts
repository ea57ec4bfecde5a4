/**
 * Two of Hawser's optimisations replace internals of XState, which any release of it may change.
 * So each is first tried on a small chart, and is used only if that behaves as under plain XState.
 */
import { assign, createActor, createMachine, emit, raise, sendTo } from 'xstate';
import type { AnyActor, AnyStateMachine } from 'xstate';

/** An optimisation, applied to the test chart or to its actor. It calls `onUse` whenever it takes effect. */
export interface Patch {
  chart?(chart: AnyStateMachine, onUse: () => void): AnyStateMachine;
  actor?(actor: AnyActor, onUse: () => void): void;
}

const ROUND = ['go', 'timer', 'go', 'back'];
/** Later rounds are replays. The last event leaves a timer for the stop to cancel. */
const EVENTS = [...ROUND, ...ROUND, ...ROUND, 'go'];

/** Every action, emit, send, timer and snapshot of one run. */
function trace(patch: Patch, onUse: () => void): string {
  const seen: unknown[] = [];
  const timers = new Set<() => void>();
  const chart = createMachine({
    context: { isBusy: false },
    on: { note: { actions: ({ event }) => seen.push(event) } },
    initial: 'idle',
    states: {
      idle: { entry: assign({ isBusy: false }), on: { go: 'busy' } },
      busy: {
        entry: [assign({ isBusy: true }), raise({ type: 'note' }), emit({ type: 'began' })],
        exit: sendTo(({ self }) => self, { type: 'note', isSent: true }),
        on: { back: 'idle' },
        after: { 5: 'idle' },
      },
    },
  });
  const clock = {
    setTimeout: (fire: () => void, ms: number) => (timers.add(fire), seen.push(ms), fire),
    clearTimeout: (fire: () => void) => timers.delete(fire),
  };
  const actor = createActor(patch.chart?.(chart, onUse) ?? chart, { clock });
  patch.actor?.(actor, onUse);
  actor.on('*', (event) => seen.push(event));
  // Without an observer, XState would rethrow an error from a timer and end the process.
  actor.subscribe({ error: () => seen.push('error') });
  actor.start();
  for (const type of EVENTS) {
    if (type !== 'timer') actor.send({ type });
    else for (const fire of Array.from(timers)) if (timers.delete(fire)) fire();
    seen.push(actor.getSnapshot().value, actor.getSnapshot().context, timers.size);
  }
  actor.stop();
  return JSON.stringify([seen, timers.size]);
}

let plainTrace: string | undefined;
const failed: string[] = [];

function warn(): void {
  process.emitWarning(
    `Hawser's ${failed.splice(0).join(' and ')} cannot be used with this version of xstate, so it runs ` +
      'on plain XState: correctly, but more slowly. Update Hawser, or install an earlier xstate.',
    { code: 'HAWSER_PLAIN_XSTATE' },
  );
}

/** Whether `patch` takes effect and changes nothing else. Those that fail share one process warning. */
export function checkPatch(name: string, patch: Patch): boolean {
  let isUsed = false;
  try {
    plainTrace ??= trace({}, () => {});
    if (trace(patch, () => (isUsed = true)) === plainTrace && isUsed) return true;
  } catch {
    // The internals that it replaces are gone or read-only.
  }
  if (failed.push(name) === 1) process.nextTick(warn);
  return false;
}
