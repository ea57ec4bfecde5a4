import { assign, setup } from 'xstate';

const GOAL = 50;
const rollDie = () => 1 + Math.floor(Math.random() * 6);

export const pig = setup({
  actions: {
    roll: assign({ die: rollDie }),
    addToPot: assign({ pot: ({ context }) => context.pot + context.die }),
    bank: assign({
      scores: ({ context }) =>
        context.scores.map((score, i) => (i === context.player ? score + context.pot : score)),
    }),
    passDie: assign({ pot: 0, player: ({ context }) => 1 - context.player }),
    newGame: assign({ scores: [0, 0], player: 0, pot: 0, die: null }),
  },
  guards: {
    rolledOne: ({ context }) => context.die === 1,
    hasPoints: ({ context }) => context.pot > 0,
    reachedGoal: ({ context }) => context.scores[context.player] >= GOAL,
  },
}).createMachine({
  id: 'pig',
  context: { scores: [0, 0], player: 0, pot: 0, die: null },
  initial: 'choosing',
  states: {
    choosing: {
      on: {
        roll: 'rolling',
        hold: { guard: 'hasPoints', target: 'banked', actions: 'bank' },
      },
    },
    rolling: {
      entry: 'roll',
      after: {
        600: [
          { guard: 'rolledOne', target: 'choosing', actions: 'passDie' },
          { target: 'choosing', actions: 'addToPot' },
        ],
      },
    },
    banked: {
      always: [
        { guard: 'reachedGoal', target: 'won' },
        { target: 'choosing', actions: 'passDie' },
      ],
    },
    won: { on: { again: { target: 'choosing', actions: 'newGame' } } },
  },
});
