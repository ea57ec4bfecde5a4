import { readdirSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { and, assign, createMachine, fromPromise, not } from 'xstate';
import { isMachine } from '../../src/charts/graph.ts';
import { root } from '../support/child.ts';

/** Every chart in src/machines, by its file's name. */
export const charts = (
  await Promise.all(
    readdirSync(`${root}src/machines`)
      .filter((file) => file.endsWith('.ts'))
      .map(async (file) => {
        const machine = Object.values(await import(`${root}src/machines/${file}`)).find(isMachine);
        return machine ? [{ name: file.replace('.ts', ''), machine }] : [];
      }),
  )
).flat();

/** Evaluates source as Stately does: with XState's exports and nothing else. */
export function paste(source) {
  const body = source.replace(/^import (.*) from 'xstate';$/m, 'const $1 = xstate;');
  const script = `${body.replace('\nexport const', '\nconst')}; machine`;
  return runInNewContext(script, { xstate: { createMachine, fromPromise } });
}

export const SECRET = 'marker-7f3a91';

/** Uses every kind of state and transition. */
export const player = createMachine(
  {
    id: 'player',
    context: { token: SECRET },
    meta: { token: SECRET },
    on: { 'power.*': '.off', reset: { target: '#player', reenter: true } },
    initial: 'off',
    states: {
      off: {
        description: 'Uses no power',
        tags: ['quiet', 'cold'],
        on: { resume: 'on.deck.last', party: { target: ['on.deck.playing', 'on.light.lit'] } },
      },
      on: {
        type: 'parallel',
        entry: [
          assign({}),
          assign({ a: 1, b: 2 }),
          () => {},
          { type: 'greet', params: { token: SECRET } },
        ],
        onDone: '#scrap\\.heap',
        states: {
          deck: {
            initial: 'loading',
            states: {
              last: { type: 'history', history: 'deep', target: 'playing' },
              loading: {
                invoke: [
                  { src: 'load', input: SECRET, onDone: 'playing', onError: '#player.off' },
                  { id: 'meter', src: fromPromise(async () => 1), onSnapshot: { actions: 'show' } },
                ],
                after: { 500: 'ended', patience: [{ guard: 'isLate', target: 'ended' }, {}] },
              },
              playing: {
                always: { guard: and(['isOver', not('repeats')]), target: 'ended' },
                on: { skip: { target: 'playing', reenter: true }, stop: 'ended', eject: 'ended' },
              },
              ended: { type: 'final' },
            },
          },
          light: {
            initial: 'dark',
            states: {
              dark: { on: { 'power.off': undefined, up: '#player.on' } },
              lit: { on: { flash: '#player.on.deck.playing' } },
            },
          },
        },
      },
      scrapped: { id: 'scrap.heap', type: 'final' },
    },
  },
  { delays: { patience: 250 } },
);

const MARKUP = `</script><img src=x onerror="alert('&')">\n*/ \${x} \`a\` %% --> {b}; #1; \u0000`;

/** Has markup for every name. */
export const hostile = createMachine({
  id: MARKUP,
  initial: MARKUP,
  states: {
    [MARKUP]: {
      entry: MARKUP,
      invoke: { src: MARKUP },
      after: { [MARKUP]: 'direction LR' },
      on: { [MARKUP]: { guard: MARKUP, actions: MARKUP, target: 'v1\\.2' } },
    },
    'direction LR': {},
    'v1.2': {},
  },
});

/** Trees of up to 14 states, with transitions between any two of them. */
export const anyMachine = fc
  .array(
    fc.record({
      parent: fc.nat(),
      isParallel: fc.boolean(),
      targets: fc.array(fc.nat(), { maxLength: 2 }),
    }),
    { minLength: 1, maxLength: 14, size: 'max' },
  )
  .map((specs) => {
    const nodes = specs.map(({ targets }, index) => ({
      id: `n${index}`,
      entry: index % 3 === 0 ? ['aRatherLongName', 'andAnother'] : [],
      on: Object.fromEntries(targets.map((to, at) => [`event${at}`, `#n${to % specs.length}`])),
    }));
    for (const [index, { parent }] of [...specs.entries()].slice(1)) {
      const node = nodes[parent % index];
      node.states = { ...node.states, [`n${index}`]: nodes[index] };
      if (specs[parent % index].isParallel) node.type = 'parallel';
      else node.initial ??= `n${index}`;
    }
    return nodes[0];
  });
