import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { createRuntime, type Runtime } from '../../actors/runtime/index.ts';
import type { TurnEvent, TurnMessage } from '../../actors/turns/events.ts';
import type { Turn } from '../../actors/turns/types.ts';
import type { AdapterEndpoint, AdapterInstance, EndpointPlan } from '../../core/adapter.ts';
import { silentLogger, toLogger } from '../../core/logger.ts';
import type { InboundMessage } from '../../core/message.ts';
import { sqliteStore } from '../../stores/sqlite/index.ts';
import { eventually, withTimeout, type AdapterSubject } from './subject.ts';

export const REPLY = 'conformance reply';

export async function planOf(adapter: AdapterInstance): Promise<EndpointPlan> {
  const [plan, ...others] = await adapter.plan(silentLogger);
  assert.ok(plan && others.length === 0, 'Configure the adapter for exactly one endpoint.');
  return plan;
}

/** One run of an adapter in a real runtime, with a record of everything that it output. */
export class Harness {
  readonly runtime: Runtime;
  endpoint: AdapterEndpoint = {};
  /** The text of each message that the adapter offered, whether or not the runtime took it. */
  readonly offered: string[] = [];
  /** Those messages, whole. */
  readonly admitted: InboundMessage[] = [];
  /** The text of each message that reached the handler. */
  readonly handled: string[] = [];
  /** Each message and event that had a turn. */
  readonly heard: (TurnMessage | TurnEvent)[] = [];
  /** Runs in place of the usual reply. */
  script: ((input: TurnMessage | TurnEvent, turn: Turn) => unknown) | undefined;
  /** What went wrong with each turn, send or hook that failed, even once. */
  readonly problems: string[] = [];
  /** Each output, printed in full, with where it appeared. */
  readonly outputs: { where: string; text: string }[] = [];
  readonly #subject: AdapterSubject;
  readonly #plan: EndpointPlan;
  #sent = 0;

  /** Runs `work` on a started runtime, which is stopped however `work` ends. */
  static async run(
    subject: AdapterSubject,
    work: (harness: Harness) => Promise<void>,
    adapter = subject.adapter,
  ): Promise<Harness> {
    const harness = new Harness(subject, await planOf(adapter));
    try {
      await withTimeout(subject, 'Starting', harness.runtime.start());
      await work(harness);
    } finally {
      harness.#record('the status', harness.runtime.status());
      await withTimeout(subject, 'Stopping', harness.runtime.stop());
    }
    return harness;
  }

  private constructor(subject: AdapterSubject, plan: EndpointPlan) {
    this.#subject = subject;
    this.#plan = plan;
    this.runtime = createRuntime({
      store: sqliteStore({ path: ':memory:' }),
      adapters: [{ adapter: plan.adapter, plan: async () => [this.#withRecording(plan)] }],
      logger: toLogger((_level, ...record) => this.#record('the log', record)),
      onMessage: (message, turn) => {
        this.handled.push(message.text);
        this.#record('turn.client', turn.client);
        this.heard.push(message);
        if (this.script) return this.script(message, turn);
        if (this.#replies && !message.text.includes(REPLY)) turn.reply(REPLY);
        return undefined;
      },
      onEvent: (event, turn) => (this.heard.push(event), this.script?.(event, turn)),
    });
    this.runtime.events$.subscribe((event) => {
      this.#record('an event', event);
      if (event.type === 'sender.sent') this.#sent += 1;
      if (/^(ingress|sender)\./.test(event.type) && 'error' in event && event.error)
        this.problems.push(event.error.message);
    });
  }

  get lastOffered(): InboundMessage | undefined {
    return this.admitted.at(-1);
  }

  get #replies(): boolean {
    return this.#plan.capabilities.includes('outbound');
  }

  async waitForState(state: 'open' | 'failed'): Promise<void> {
    const status = (): { state: string } | undefined => this.runtime.status().endpoints[0];
    const isReached = await eventually(this.#subject, () => status()?.state === state);
    assert.ok(isReached, `The endpoint should be ${state}, but is ${JSON.stringify(status())}.`);
  }

  /** Posts a message, and waits for its turn and for the reply to be accepted. */
  async roundTrip(text: string): Promise<void> {
    const subject = this.#subject;
    await this.waitForState('open');
    if (!this.#plan.capabilities.includes('inbound')) return;
    assert.ok(subject.post, 'The adapter is inbound, so the subject needs a "post".');
    const sentBefore = this.#sent;
    await withTimeout(subject, 'Posting', subject.post(text));
    const isHandled = (): boolean => this.handled.some((handled) => handled.includes(text));
    const wasHandled = await eventually(subject, isHandled);
    assert.ok(wasHandled, `The message "${text}" never reached the handler.`);
    const wasAnswered = await eventually(subject, () => !this.#replies || this.#sent > sentBefore);
    assert.ok(wasAnswered, `The reply to "${text}" was never sent.`);
  }

  /** Causes a turn, and waits until it has completed and all that it sent has been accepted. */
  async play(what: string, cause: () => unknown, script: Harness['script']): Promise<void> {
    const [subject, { runtime, problems, heard }] = [this.#subject, this];
    const { adapter: channel, name: accountId } = this.#plan;
    const isEmpty = async (direction: 'in' | 'out'): Promise<boolean> =>
      (await runtime.store.queue({ channel, accountId, direction }).count({})).backlog === 0;
    const heardBefore = heard.length;
    this.script = script;
    await withTimeout(subject, what, cause());
    const isDone = await eventually(
      subject,
      async () =>
        problems.length > 0 ||
        (heard.length > heardBefore && (await isEmpty('in')) && (await isEmpty('out'))),
    );
    assert.ok(problems.length === 0, `${what} failed: ${problems[0]}`);
    assert.ok(isDone, `${what} gave no turn, or its sends never finished.`);
  }

  #record(where: string, output: unknown): void {
    const whole = { depth: null, maxArrayLength: null, maxStringLength: null };
    this.outputs.push({ where, text: inspect(output, whole) });
  }

  #withRecording(plan: EndpointPlan): EndpointPlan {
    return {
      ...plan,
      create: async (context) => {
        const { ingress } = context;
        this.endpoint = await plan.create({
          ...context,
          ingress: {
            ...ingress,
            admit: (message, move) => {
              this.offered.push(message.text);
              this.admitted.push(message);
              this.#record('a stored message', [message, move]);
              return ingress.admit(message, move);
            },
            admitEvent: (event, move) => {
              this.#record('a stored event', [event, move]);
              return ingress.admitEvent(event, move);
            },
            advance: (move) => {
              this.#record('a stored cursor', move);
              return ingress.advance(move);
            },
            scopeTo: (account) => {
              this.#record('the scope of stored rows', account);
              ingress.scopeTo(account);
            },
          },
        });
        return this.endpoint;
      },
    };
  }
}
