/** The live page of any XState actor: its tree, its charts and its transitions. */
import { createHash } from 'node:crypto';
import type { AnyActorRef, AnyStateMachine } from 'xstate';
import { toJson } from '../../charts/config.ts';
import { activeStates } from '../../charts/graph.ts';
import { redact } from '../../core/secrets.ts';
import { followActor, type Change } from './actor-tree.ts';
import { createPictures, pageRoutes, type Route, type Routes } from './page-routes.ts';
import { beat, streamFrames } from './stream.ts';
import { MAX_TRANSITIONS, type Transition } from './transitions.ts';
import { machineOf, snapshotOf } from './tree.ts';

interface Entry extends Transition {
  event: string | undefined;
  /** How many times in a row the event left the actor in the same state. */
  times: number;
}

const MAX_ROWS = 500;

const pictureKeys = new WeakMap<object, string>();

/** Machines may share an id, as all do that have none, so a picture goes by what it shows. */
function pictureKeyOf(machine: AnyStateMachine): string {
  if (!pictureKeys.has(machine.config))
    pictureKeys.set(machine.config, createHash('sha256').update(toJson(machine)).digest('hex'));
  return pictureKeys.get(machine.config)!;
}

/** An actor that failed to start has no states. */
function statesIn(actor: AnyActorRef): string[] {
  return machineOf(actor) && snapshotOf(actor).value ? activeStates(snapshotOf(actor)) : [];
}

function record(log: Entry[], { path, from: was, to: is, event }: Change): void {
  const from = was.filter((state) => !is.includes(state));
  const to = is.filter((state) => !was.includes(state));
  const last = log.at(-1);
  const number = (last?.number ?? 0) + 1;
  const entry = {
    number,
    at: Date.now(),
    path,
    from,
    to: to.length > 0 ? to : is,
    event,
    times: 1,
  };
  const isRepeat =
    last?.from.length === 0 &&
    from.length === 0 &&
    String([last.path, last.event]) === String([path, event]);
  if (isRepeat) Object.assign(last, { at: entry.at, times: last.times + 1 });
  else if (log.push(entry) > MAX_TRANSITIONS) log.shift();
}

export function createActorRoutes(root: AnyActorRef, statelyUrl: string | undefined): Routes {
  const pictures = createPictures();
  const tree = followActor(root);
  const log: Entry[] = [];
  tree.onChange((change) => record(log, change));

  function actorAt(path: string[]): AnyActorRef | undefined {
    return path.reduce<AnyActorRef | undefined>(
      (actor, name) => actor && tree.childrenOf(actor).find((child) => tree.nameOf(child) === name),
      root,
    );
  }

  /** Each parent comes before its children. The root is listed whatever the filter. */
  function listActors(filter: string): { rows: object[]; total: number; more: number } {
    const rows: object[] = [];
    let [total, more] = [0, 0];
    function visit(actor: AnyActorRef, path: string[]): void {
      const state = tree.statesOf(actor).join(', ');
      total++;
      if (actor === root || `${path.join(' ')} ${state}`.toLowerCase().includes(filter)) {
        if (rows.length < MAX_ROWS) rows.push({ path, state, status: tree.statusOf(actor) });
        else more++;
      }
      for (const child of tree.childrenOf(actor)) visit(child, [...path, tree.nameOf(child)]);
    }
    visit(root, []);
    return { rows, total, more };
  }

  const stream: Route = (response, query) => {
    const path = query.getAll('at');
    const filter = (query.get('filter') ?? '').toLowerCase();
    const passed = new Set<string>();
    const unsubscribe = tree.onChange((change) => {
      if (String(change.path) !== String(path)) return;
      for (const state of statesIn(change.actor)) passed.add(state);
    });
    response.on('close', unsubscribe);

    function takeFocus(): object {
      const actor = actorAt(path);
      const machine = actor && machineOf(actor);
      const recent = [...passed].sort();
      passed.clear();
      if (!machine) return { isPresent: actor !== undefined };
      const isLit = ['running', 'done'].includes(tree.statusOf(actor));
      const active = isLit ? statesIn(actor) : [];
      return { chart: machine.id, picture: pictureKeyOf(machine), active, passed: recent };
    }

    streamFrames(response, () => {
      tree.check(root);
      return {
        beat: beat(),
        root: {
          name: tree.nameOf(root),
          status: tree.statusOf(root),
          hasStately: statelyUrl !== undefined,
        },
        actors: listActors(filter),
        focus: takeFocus(),
        transitions: log.toReversed(),
      };
    });
  };

  return {
    table: new Map([
      ...pageRoutes({ page: 'actor.html', root, tree, actorAt, pictures, statelyUrl }),
      ['GET stream', stream],
    ]),
    redact,
    async stop() {
      tree.stop();
      await pictures.stop();
    },
  };
}
