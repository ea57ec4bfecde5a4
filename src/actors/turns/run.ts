/**
 * Runs one turn, for an event of any kind. Each ability of a turn has a file of its own, which
 * gives the `Turn` below its members and adds its writes to the `Commit`.
 */
import type { Erasure } from '../../core/effects.ts';
import type { EditContent, Target } from '../../messages/content.ts';
import { resolverFor } from '../content/lookups.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { withLazySignal } from '../ingress/lazy-signal.ts';
import { deleteMessage, edit, react } from './changes.ts';
import { Commit } from './commit.ts';
import { nextControl } from './control/next-control.ts';
import { RunningTurn, turnKey, type RunningTurns } from './control/running-turn.ts';
import { download } from './download.ts';
import { dispatchTo, sendTo } from './elsewhere.ts';
import type { TurnMessage } from './events.ts';
import { forgetAtCommit, withoutErased } from './forget.ts';
import type { TurnHost } from './host.ts';
import { locateThrow } from './locate-throw.ts';
import type { Origin } from './origin.ts';
import { Output } from './output.ts';
import { Asker } from './questions/ask.ts';
import { withResult } from './result.ts';
import type { TurnScope } from './scope.ts';
import { createSharedData } from './shared.ts';
import { addStatement } from './sql.ts';
import { trackState } from './state.ts';
import { Steps, warnOfSkippedSteps } from './steps.ts';
import { isNearLimit, readNames } from './timers/count.ts';
import { Timers } from './timers/schedule.ts';
import type { SharedData, Turn } from './types.ts';

export interface TurnRequest {
  /** Names the event in the log. */
  id: string;
  origin: Origin;
  /** For `turn.messages`. Default: none. */
  messages?: readonly TurnMessage[];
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
  const names = isNearLimit(claim) ? await readNames(host, claim) : undefined;
  const commit = new Commit();
  const running = new RunningTurn(host, delivery, origin.key, merged);
  const output = new Output(host, delivery, origin, commit, running);
  const scope: TurnScope = { host, claim, origin, commit, output, running };
  // Each is made on first use, so that a turn pays only for what it does.
  let steps: Steps | undefined;
  let timers: Timers | undefined;
  let asker: Asker | undefined;
  let shared: SharedData | undefined;
  let erasure: Erasure | undefined;

  const turn = withLazySignal<Omit<Turn<unknown>, 'signal'>, 'signal'>('signal', delivery, {
    state: undefined,
    endpoint: host.endpoint,
    download: (attachment) => download(scope, delivery.signal, attachment),
    resolveContent: resolverFor(host, delivery),
    messages,
    attempt: claim.attempts,
    client: host.client,
    keepAlive: () => running.keepAlive(),
    reply: (content, options) => output.reply(content, options),
    send: (content, options) => output.send(content, options),
    stream: (source, options) => output.stream(source, options),
    edit: (...args: [Target, EditContent] | [EditContent]) => edit(scope, args),
    delete: (target) => deleteMessage(scope, target),
    react: (emoji, target) => react(scope, emoji, target),
    typing: () => output.typing(),
    nextControl: (options) => nextControl(host, running, output, options),
    step: (name, work) => (steps ??= new Steps(scope)).step(name, work),
    schedule: (name, when) => (timers ??= new Timers(scope, names)).schedule(name, when),
    unschedule: (name) => (timers ??= new Timers(scope, names)).unschedule(name),
    ask: (name, content, options) =>
      (asker ??= new Asker(scope, names)).ask(name, content, options),
    unask: (name) => (asker ??= new Asker(scope, names)).unask(name),
    sendTo: (address, content, options) => sendTo(scope, address, content, options),
    dispatch: (address, event) => dispatchTo(scope, address, event),
    shared: {
      get: (key) => (shared ??= createSharedData(scope)).get(key),
      list: (options) => (shared ??= createSharedData(scope)).list(options),
      set: (key, value) => (shared ??= createSharedData(scope)).set(key, value),
      delete: (key) => (shared ??= createSharedData(scope)).delete(key),
    },
    sql: (text, params) => addStatement(scope, text, params),
    forget: (options) => void (erasure = forgetAtCommit(scope, erasure, options)),
  });
  trackState(turn, claim, commit, host.logger);
  commit.add(() => ({ completes: merged }));

  const key = turnKey(host, claim.lane ?? claim.id);
  runningTurns[key] = running;
  try {
    await request.handler(turn);
    let effects = await commit.build();
    warnOfSkippedSteps(scope, steps);
    if (effects.forget) effects = withoutErased(effects, host.inbox.address);
    delivery.commitWith(origin.isAwaited ? withResult(scope, effects) : effects);
  } catch (error) {
    // A turn whose signal has fired is expected to throw.
    const at = delivery.signal.aborted ? [] : locateThrow(error);
    if (at.length > 0) host.logger.warn('The handler threw', { id: request.id, at });
    if (steps && !delivery.signal.aborted) await steps.whenEnded();
    throw error;
  } finally {
    output.abandon();
    running.end();
    if (runningTurns[key] === running) delete runningTurns[key];
  }
}
