/**
 * Runs one turn, for an event of any kind. Each ability of a turn has a file of its own, which
 * gives the `Turn` below its members and adds its writes to the `Commit`.
 */
import type { Message } from '../../core/message.ts';
import { resolverFor } from '../content/lookups.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { withLazySignal } from '../ingress/lazy-signal.ts';
import { Commit } from './commit.ts';
import { nextControl } from './control/next-control.ts';
import { RunningTurn, turnKey, type RunningTurns } from './control/running-turn.ts';
import type { TurnHost } from './host.ts';
import { locateThrow } from './locate-throw.ts';
import { Output, type Origin } from './output.ts';
import { trackState } from './state.ts';
import type { Turn } from './types.ts';

export interface TurnRequest {
  /** Names the event in the log. */
  id: string;
  origin: Origin;
  /** For `turn.messages`. Default: none. */
  messages?: readonly Message[];
  /** The ids of other rows that this turn answers, and that complete with it. */
  merged?: string[];
  handler(turn: Turn<unknown>): unknown;
}

export async function runTurn(
  host: TurnHost,
  runningTurns: RunningTurns,
  delivery: Delivery,
  request: TurnRequest,
): Promise<void> {
  const { claim } = delivery;
  const { origin, messages = [], merged = [] } = request;
  const commit = new Commit();
  const running = new RunningTurn(host, delivery, origin.key, merged);
  const output = new Output(host, delivery, origin, commit, running);
  const turn = withLazySignal<Omit<Turn<unknown>, 'signal'>, 'signal'>('signal', delivery, {
    state: undefined,
    resolveContent: resolverFor(host, delivery),
    messages,
    attempt: claim.attempts,
    client: host.client,
    keepAlive: () => running.keepAlive(),
    reply: (content, options) => output.reply(content, options),
    send: (content, options) => output.send(content, options),
    stream: (source, options) => output.stream(source, options),
    typing: () => output.typing(),
    nextControl: (options) => nextControl(host, running, output, options),
  });
  trackState(turn, claim, commit, host.logger);
  commit.add(() => ({ completes: merged }));

  const key = turnKey(host, claim.lane ?? claim.id);
  runningTurns[key] = running;
  try {
    await request.handler(turn);
    delivery.commitWith(await commit.build());
  } catch (error) {
    // A turn whose signal has fired is expected to throw.
    const at = delivery.signal.aborted ? [] : locateThrow(error);
    if (at.length > 0) host.logger.warn('The handler threw', { id: request.id, at });
    throw error;
  } finally {
    output.abandon();
    running.end();
    if (runningTurns[key] === running) delete runningTurns[key];
  }
}
