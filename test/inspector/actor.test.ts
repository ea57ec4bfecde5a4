import { createRequire } from 'node:module';
import { serveInspector, type InspectorOptions } from 'hawser/inspector';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { assign, createActor, createMachine, fromCallback, fromPromise } from 'xstate';
import { fromTransition, setup, spawnChild, stopChild, type AnyActorRef } from 'xstate';
import { root, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { describeWith } from '../support/programs.ts';
import { useBrowser } from './browser.ts';
import { readStream } from './harness.ts';

const SECRET = 'hunter2-do-not-show';

const item = createMachine({
  context: { secret: SECRET },
  initial: 'open',
  states: {
    open: {
      on: {
        tick: 'ticked',
        boom: {
          actions: assign(() => {
            throw new Error(SECRET);
          }),
        },
      },
    },
    ticked: { type: 'final' },
  },
  output: SECRET,
});

// A runtime's accounts have this id too.
const account = setup({
  actors: { item, save: fromPromise(() => new Promise(() => {})) },
}).createMachine({
  id: 'account',
  context: { secret: SECRET, edits: 0 },
  initial: 'idle',
  on: {
    add: { actions: spawnChild('item', { id: ({ event }) => event.id }) },
    remove: { actions: stopChild(({ event }) => event.id) },
    edit: { actions: assign({ edits: ({ context }) => context.edits + 1 }) },
    'xstate.error.actor.*': {},
  },
  states: {
    idle: { on: { save: 'saving' } },
    saving: { invoke: { src: 'save', input: SECRET }, on: { cancel: 'idle' } },
  },
});

async function serve(actor: AnyActorRef, options?: InspectorOptions) {
  const inspector = await serveInspector(actor, options);
  onTestFinished(() => inspector.close());
  return inspector;
}

async function watch(actor: AnyActorRef, query = '') {
  const inspector = await serve(actor);
  const stream = await readStream(`${inspector.url}stream?${query}`);
  const rows = () =>
    stream.latest.actors?.rows.map(({ path, state }) => `${path.join('/')}: ${state}`);
  const untilRows = (...expected: string[]) => expect.poll(() => rows()).toEqual(expected);
  return { inspector, stream, untilRows };
}

describe('the live page of an actor', () => {
  it('follows it from before its start, as children come, finish, crash and go', async () => {
    const actor = createActor(account);
    const { stream, untilRows } = await watch(actor);
    await untilRows(': not started');
    actor.start();
    for (const id of ['a', 'b', 'c']) actor.send({ type: 'add', id });
    actor.send({ type: 'save' });
    await untilRows(
      ': saving',
      'a: open',
      'b: open',
      'c: open',
      'save (0.account.saving): running',
    );

    const { a, b } = actor.getSnapshot().children;
    a!.send({ type: 'tick' });
    b!.send({ type: 'boom' });
    actor.send({ type: 'remove', id: 'c' });
    for (const type of ['cancel', 'edit', 'edit', 'unknown']) actor.send({ type });
    await untilRows(': idle', 'a: ticked (done)', 'b: crashed');
    await expect
      .poll(() => stream.latest.transitions[0])
      .toMatchObject({ to: ['idle'], event: 'edit', times: 2 });
    expect(stream.latest.transitions).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ path: ['b'], from: ['open'], to: ['crashed'] }),
        expect.objectContaining({ path: ['c'], from: ['open'], to: ['stopped'] }),
        expect.objectContaining({ path: [], from: ['saving'], to: ['idle'], event: 'cancel' }),
      ]),
    );
  });

  it('sends no context, input, output, error or payload, to its own page or to Stately', async () => {
    const actor = createActor(account).start();
    const { url } = await serve(actor, { stately: true });
    const streams = [await readStream(`${url}stream`), await readStream(`${url}stately-stream`)];
    const untilSent = (text: string) =>
      expect.poll(() => streams.map((each) => each.text.includes(text))).not.toContain(false);
    for (const id of ['a', 'b', `wss://me:${SECRET}@feed`]) actor.send({ type: 'add', id });
    actor.send({ type: 'save', secret: SECRET });
    await untilSent('save (0.account.saving)');
    actor.getSnapshot().children.b!.send({ type: 'boom', secret: SECRET });
    actor.getSnapshot().children.a!.send({ type: 'tick', secret: SECRET });
    await untilSent('"tick"');

    const picture = await (await fetch(`${url}chart.svg?at=a`)).text();
    expect(picture).toContain('ticked');
    expect([picture, ...streams.map(({ text }) => text)].join()).not.toContain(SECRET);
    expect((await fetch(`${url}discard`, { method: 'POST' })).status).toBe(404);
  });

  it('shows a child alone, with its own children, even those that share no id', async () => {
    const idle = fromCallback(() => {});
    const pool = createMachine(
      { on: { grow: { actions: spawnChild('idle') } } },
      { actors: { idle } },
    );
    const invoke = [
      { id: 'pool', src: pool },
      { id: 'other', src: item },
    ];
    const { children } = createActor(createMachine({ invoke })).start().getSnapshot();
    const { stream } = await watch(children.pool!);
    children.other!.send({ type: 'tick' });
    children.pool!.send({ type: 'grow' });
    children.pool!.send({ type: 'grow' });
    await expect.poll(() => stream.latest.actors?.total).toBe(3);
    expect(stream.latest.root.name).toBe('pool');
    expect(stream.text).not.toContain('tick');
  });

  it('lists 500 actors, and finds the rest by a filter', async () => {
    const actor = createActor(account).start();
    for (let count = 0; count < 510; count++) actor.send({ type: 'add', id: `Item-${count}` });
    const { stream } = await watch(actor);
    await expect.poll(() => stream.latest.actors).toMatchObject({ total: 511, more: 11 });
    await (await watch(actor, 'filter=item-509')).untilRows(': idle', 'Item-509: open');
  });

  it('takes logic that is no machine, whatever it is sent, and lets go when it closes', async () => {
    const actor = createActor(fromTransition((count: number) => count + 1, 0)).start();
    const { inspector, stream, untilRows } = await watch(actor);
    await untilRows(': running');
    await expect.poll(() => stream.latest.focus).toEqual({ isPresent: true });
    const reads = vi.fn(() => {
      throw new Error('unreadable');
    });
    const spy = vi.spyOn(actor, 'getSnapshot').mockImplementation(reads);
    expect(() => actor.send({ type: 'add' })).not.toThrow();
    expect(reads).toHaveBeenCalled();

    await inspector.close();
    reads.mockClear();
    actor.send({ type: 'add' });
    expect(reads).not.toHaveBeenCalled();
    spy.mockRestore();
    expect(actor.getSnapshot()).toMatchObject({ status: 'active', context: 2 });
    await (await watch(actor.stop())).untilRows(': stopped');
  });

  it('takes an actor from another copy of XState', async () => {
    const other = createRequire(root)('./node_modules/xstate/dist/xstate.cjs.js');
    expect(other.createActor).not.toBe(createActor);
    const door = other.createMachine({ initial: 'shut', states: { shut: {} } });
    const { inspector, untilRows } = await watch(other.createActor(door).start());
    await untilRows(': shut');
    expect(await (await fetch(`${inspector.url}chart.svg`)).text()).toContain('(machine).shut');
  });

  it('shows a crash, and leaves the error for XState to report', async () => {
    const folder = tempFolder({
      'crash.mjs': `
        import { createRequire } from 'node:module';
        import { serveInspector } from '${new URL('../../dist/inspector/index.js', import.meta.url).href}';
        const { createActor, fromTransition } = createRequire(${JSON.stringify(root)})('xstate');
        const actor = createActor(fromTransition(() => { throw new Error('a bug'); })).start();
        const { url } = await serveInspector(actor);
        process.on('uncaughtException', (error) => console.log('uncaught', error.message));
        actor.send({ type: 'go' });
        for await (const chunk of (await fetch(url + 'stream')).body) {
          if (Buffer.from(chunk).includes('crashed')) setTimeout(() => process.exit(0), 1);
        }`,
    });
    const { code, stdout } = await startNode([`${folder}/crash.mjs`]).exited;
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'uncaught a bug\n' });
  });

  it('says what to give in place of a machine', async () => {
    await expect(serveInspector(account as never)).rejects.toThrow('createActor(machine)');
  });
});

describeWith('chromium', 'the live page of an actor in Chromium', () => {
  const { visit } = useBrowser();

  it("lights each actor's own chart, and has none of a runtime's panels", async () => {
    const shelf = createMachine({
      initial: 'empty',
      states: { empty: { on: { fill: 'full' } }, full: { invoke: { id: '<i>jam', src: item } } },
    });
    const actor = createActor(shelf).start();
    const { page, lit, errors } = await visit((await serve(actor)).url);
    await lit('empty').waitFor();
    actor.send({ type: 'fill' });
    await lit('full').waitFor();
    await page.locator('#transitions', { hasText: 'empty → full on fill' }).waitFor();
    await page.locator('#tree button', { hasText: '<i>jam' }).click();
    await lit('open').waitFor();
    expect(await page.locator('h2').allTextContents()).toEqual([
      'Actors',
      'actor › <i>jam',
      'Transitions ',
    ]);
    expect(errors).toEqual([]);
  });
});
