import { endpointMachine, ingressMachine, senderMachine, withInput } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { onTestFinished } from 'vitest';
import { createActor, setup, spawnChild } from 'xstate';
import { silentLogger } from '../../src/core/logger.ts';
import { scriptedTransport } from '../endpoint/harness.ts';
import { faultyStore, receipt } from '../support/chat-platform.ts';

const IDS = ['link', 'inbox', 'outbox'];
export const SECRET = 'hunter2-hunter2';
export const throughJson = (value) => JSON.parse(JSON.stringify(value));

/** A parent with an endpoint, an inbox and an outbox as its children, on a stepping clock. */
export function createFamily({ spawns = false, bound = true, ...overrides } = {}) {
  const clock = createSteppingClock();
  const { transport, wires, script } = scriptedTransport();
  const store = faultyStore();
  const [delivered, sent, heard, errors] = [[], [], [], []];
  const text = async (message) => receipt(`m${sent.push(message.text)}`);
  const inputs = {
    link: { name: 'link', transport: { ...transport, SECRET }, logger: silentLogger },
    inbox: {
      queue: store.ingressQueue({ channel: 'c' }),
      deliver: ({ id }) => void delivered.push(id),
    },
    outbox: { store, adapter: { id: 'c', send: { text } } },
  };
  const inputOf = (id, replyTo) => ({ ...inputs[id], clock, replyTo, ...overrides[id] });
  const actors = { link: endpointMachine, inbox: ingressMachine, outbox: senderMachine };
  if (bound)
    for (const id of IDS)
      actors[id] = withInput(actors[id], (_, { parent }) => inputOf(id, parent));
  const children = IDS.map((id) => ({
    id,
    src: id,
    input: ({ self }) => (bound ? undefined : inputOf(id, self)),
  }));
  const machine = setup({ actors }).createMachine({
    ...(spawns
      ? { entry: children.map(({ src, ...rest }) => spawnChild(src, rest)) }
      : { invoke: children }),
    on: Object.fromEntries(
      ['endpoint.*', 'ingress.*', 'sender.*'].map((type) => [
        type,
        { actions: ({ event }) => heard.push(event) },
      ]),
    ),
  });

  /** Makes the parent, and leaves it to the caller to start. */
  function create(snapshot?) {
    const parent = createActor(machine, { clock, snapshot });
    parent.subscribe({ error: (error) => errors.push(error) });
    onTestFinished(() => void parent.stop());
    return { parent, ...parent.getSnapshot().children };
  }

  async function start(snapshot?) {
    const family = create(snapshot);
    family.parent.start();
    await clock.advance(0);
    return family;
  }

  return { clock, wires, script, store, delivered, sent, heard, errors, inputOf, create, start };
}

export const tagsOf = (actor) =>
  [...actor.getSnapshot().tags].filter((tag, _, all) => all.length === 1 || tag !== 'open').join();
