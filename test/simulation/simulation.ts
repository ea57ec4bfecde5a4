/** Plays one schedule against the whole runtime, process after process, until all has settled. */
import { silentLogger } from '../../src/core/logger.ts';
import { createRuntime, type Runtime } from '../../src/index.ts';
import { startProcess, type FakeProcess } from '../../src/testing/test-runtime-process.ts';
import type { Cast, Stage } from './cast.ts';
import { Deployment } from './deployment.ts';
import { createDisk } from './disk.ts';
import { Platform } from './platform.ts';
import { ACCOUNTS, isUpset, LIMITS, type AccountName, type Upset } from './schedule.ts';
import type { Conditions, Steps } from './schedule.ts';
import { Source } from './source.ts';
import type { Said } from './turn-oracle.ts';
import { World } from './world.ts';

/** Far more than all the faults of a schedule can use up. */
const SETTLING_LIMIT_MS = 600_000;
/** Every phase of a stop, each at its deadline. */
const STOP_LIMIT_MS = 3 * LIMITS.stopTimeoutMs + 30_000;

interface Life {
  process: FakeProcess;
  runtime: Runtime;
  reload: ReturnType<Deployment['forProcess']>['reload'];
  isStopping?: boolean;
}

class Simulation<Own extends { type: string }> implements Stage {
  readonly world: World;
  readonly #cast: Cast<Own>;
  readonly #accounts: Map<string, { source: Source; platform: Platform }>;
  readonly #deployment: Deployment;
  readonly #disk;
  readonly #runtimes = new Set<Runtime>();
  #life!: Life;

  constructor(schedule: Conditions, createCast: (stage: Stage) => Cast<Own>) {
    const world = (this.world = new World(schedule));
    const cast = (this.#cast = createCast(this));
    const names = ACCOUNTS.slice(0, schedule.hasTwoAccounts ? 2 : 1);
    this.#accounts = new Map(
      names.map((name) => {
        const source = new Source(name, world, cast.inbound);
        const platform = new Platform(name, world, cast.outbound, (post, to) => {
          if (schedule.echoes) source.echo(post, to);
        });
        return [name, { source, platform }];
      }),
    );
    this.#deployment = new Deployment(world, names);
    this.#disk = createDisk(world, {
      committed: (writes) => cast.committed(writes),
      stop: (downMs, reuse) => this.#stop(downMs, reuse),
    });
    world.crash = (downMs) => this.#crash(downMs);
  }

  get running() {
    const { process, runtime, isStopping } = this.#life;
    return process.isAlive && !isStopping ? { process, runtime } : undefined;
  }

  accountFor(name: AccountName) {
    return this.#accounts.has(name) ? name : 'a';
  }

  source(name: string) {
    return this.#accounts.get(name)!.source;
  }

  publish(type: string, message: Said) {
    this.world.log(`${type} ${message.id} in ${message.account}/${message.conversation}`);
    this.source(message.account).publish(message);
  }

  #boot() {
    const { world } = this;
    const { concurrency, backlog, resendsUnknown, mergeMs } = world.schedule;
    const process = startProcess(world.engine, world.clock, this.#disk);
    const cast = this.#cast;
    const { adapters, reload } = this.#deployment.forProcess(
      process,
      (context, owner) => {
        const { source, platform } = this.#accounts.get(context.name)!;
        const isWanted = () => !this.#life.isStopping && owner.isWanted();
        const message = platform.adapter(process);
        return {
          ...source.endpoint(context, process, { ...owner, isWanted }),
          message: cast.adapt?.(message, process) ?? message,
        };
      },
      cast.adapters,
    );
    const retry = { maxAttempts: LIMITS.attempts, baseMs: 500 };
    const runtime = createRuntime({
      ...cast.createBot(process),
      store: process.store,
      clock: process.clock,
      adapters,
      logger: silentLogger,
      concurrency,
      retryPolicy: retry,
      sending: { ...retry, concurrency, timeoutMs: LIMITS.sendTimeoutMs },
      onUnknown: resendsUnknown ? 'resend' : 'park',
      merge: mergeMs === undefined ? undefined : { windowMs: mergeMs, maxMessages: 3 },
      maxBacklogAgeMs: cast.maxBacklogAgeMs,
      backlog: { maxEvents: backlog },
      turnTimeoutMs: LIMITS.turnTimeoutMs,
      stopTimeoutMs: LIMITS.stopTimeoutMs,
    });
    runtime.events$.subscribe((event) => {
      if (!process.isAlive) return;
      const { type } = event;
      const endpoint = 'endpoint' in event ? event.endpoint : 'runtime';
      world.log(`  (${endpoint} ${type} ${'state' in event ? event.state : ''})`);
      world.expect(type !== 'account.crashed', 'Supervision', () => JSON.stringify(event));
    });
    this.#start({ process, runtime, reload });
  }

  #start(life: Life) {
    this.#life = life;
    this.#runtimes.add(life.runtime);
    this.world.log('start');
    life.runtime
      .start()
      .catch((error) => this.world.expect(!life.process.isAlive, 'Start', () => String(error)));
  }

  #crash(downMs: number) {
    const { world } = this;
    if (!this.#life.process.isAlive) return;
    world.log('crash');
    world.crashes += 1;
    this.#cast.crashing?.();
    this.#life.process.kill();
    world.clock.setTimeout(() => this.#boot(), downMs);
  }

  /** With no `downMs`, nothing starts afterwards. */
  #stop(downMs?: number, reuse = false) {
    const { world } = this;
    const life = this.#life;
    const { process, runtime, reload } = life;
    if (!process.isAlive || life.isStopping) return;
    world.log('stop');
    world.pauses += 1;
    life.isStopping = true;
    const late = world.clock.setTimeout(
      () => world.expect(!process.isAlive, 'Stop', () => 'it passed its deadline'),
      STOP_LIMIT_MS + 1,
    );
    void runtime.stop().then(() => {
      world.clock.clearTimeout(late);
      if (!process.isAlive) return;
      world.log('stopped');
      this.#checkStopped(process);
      // It must stay that way, whatever was still on its way.
      world.clock.setTimeout(() => {
        if (!process.isAlive) return;
        this.#checkStopped(process);
        if (downMs !== undefined && reuse) return this.#start({ process, runtime, reload });
        process.kill();
        if (downMs !== undefined) this.#boot();
      }, downMs ?? 10_000);
    });
  }

  #checkStopped(process: FakeProcess) {
    const { world } = this;
    const sockets = [...this.#accounts.values()].flatMap(({ source }) => source.open);
    world.expect(process.armed === 0, 'Stop', () => `${process.armed} timers are still armed`);
    world.expect(sockets.length === 0, 'Stop', () => 'a socket is still open');
    world.expect(this.#deployment.unreleased === 0, 'Stop', () => 'an endpoint was never released');
  }

  #take(step: Exclude<Upset, { type: 'wait' }>) {
    if (step.type === 'crash') return this.#crash(step.downMs);
    if (step.type === 'stop') return this.#stop(step.downMs, step.reuse);
    if (step.type === 'setClock') return this.world.setClock(step.byMs);

    const account = this.accountFor(step.account);
    if (step.type === 'duplicate') {
      const own = this.#cast.said.filter((message) => message.account === account);
      return own.length > 0 ? this.publish(step.type, own[step.index % own.length]!) : undefined;
    }
    if (step.type === 'reload') {
      const { process, runtime, reload } = this.#life;
      this.world.pauses += 1;
      this.world.log(`reload: ${step.change} ${account}, breaking ${step.breaks ?? 'nothing'}`);
      return process.isAlive ? reload(runtime, { ...step, account }) : undefined;
    }
    this.world.log(`${step.type} ${account}`);
    this.world.troubles += 1;
    return this.source(account)[step.type]();
  }

  /** What is still to be done, if anything is. */
  #unsettled() {
    const { world } = this;
    const { process, runtime, isStopping } = this.#life;
    if (!process.isAlive || isStopping) return 'the runtime is not running';
    if (this.#deployment.isReloading) return 'a reload has not settled';
    if (this.#deployment.missing) return 'an account is not configured';
    if (!runtime.status().healthy) return 'the runtime is not healthy';
    for (const [name, { source, platform }] of this.#accounts) {
      if (platform.inFlight.size > 0) return 'a request is on its way';
      for (const direction of ['in', 'out'] as const) {
        const [row] = world.rows(name, direction, 'unfinished');
        if (row) return `the ${direction}box of ${name} holds a ${row.state} row`;
      }
      if (!source.isCaughtUp) return `${name} has not caught up with its source`;
    }
    return this.#cast.windDown?.();
  }

  async play(steps: Steps<Upset | Own>) {
    const { world } = this;
    const { clock } = world;
    this.#boot();
    for (const { step, atOnce } of steps) {
      if (!atOnce) await clock.advance(0);
      if (world.violation) return;
      world.reached.add(`steps.${step.type}`);
      if (!isUpset(step)) this.#cast.take(step);
      else if (step.type === 'wait') await clock.advance(step.ms);
      else this.#take(step);
    }

    const limit = world.now + SETTLING_LIMIT_MS;
    await clock.advance(0);
    for (let left; !world.violation && (left = this.#unsettled());) {
      // The work of a removed account waits for it, so in the end the operator puts it back.
      const account = this.#deployment.missing as AccountName | undefined;
      if (account && left === 'an account is not configured') {
        this.#take({ type: 'reload', account, change: 'change', breaks: undefined });
        await clock.advance(0);
      }
      world.expect(world.now < limit && (await clock.next()), 'Liveness', () => left!);
    }
    if (world.violation) return;

    world.tapes.commits.length = 0;
    this.#stop();
    while (!world.violation && this.#life.process.isAlive) await clock.next();
    this.#cast.judge();
  }

  /** Node keeps a signal that is being listened to, and with it a killed process's whole world. */
  async end() {
    this.#life.process.kill();
    this.world.isOver = true;
    for (const { actor } of this.#runtimes) actor.stop();
    await this.world.clock.advance(0);
  }
}

/** Resolves to the world as the schedule left it. Its `violation` is the verdict. */
export async function simulate<Own extends { type: string }>(
  schedule: Conditions & { steps: Steps<Upset | NoInfer<Own>> },
  createCast: (stage: Stage) => Cast<Own>,
) {
  const simulation = new Simulation(schedule, createCast);
  const { world } = simulation;
  const escaped = (error: unknown) =>
    world.expect(false, 'Containment', () => String(Object(error).stack ?? error));
  process.on('unhandledRejection', escaped).on('uncaughtException', escaped);
  try {
    await simulation.play(schedule.steps);
  } catch (error) {
    escaped(error);
  } finally {
    await simulation.end();
    process.off('unhandledRejection', escaped).off('uncaughtException', escaped);
  }
  return world;
}
