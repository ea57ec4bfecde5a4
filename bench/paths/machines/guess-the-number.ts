import { assign, createMachine } from 'xstate';

interface Game {
  secret: number;
  guessesLeft: number;
  hint: 'higher' | 'lower' | null;
}

const newGame = (): Game => ({
  secret: Math.floor(Math.random() * 100) + 1,
  guessesLeft: 7,
  hint: null,
});

export const guessingGame = createMachine({
  types: {
    context: {} as Game,
    events: {} as { type: 'guess'; value: number } | { type: 'giveUp' } | { type: 'playAgain' },
  },
  id: 'guess',
  context: newGame,
  initial: 'guessing',
  states: {
    guessing: {
      on: {
        guess: [
          { guard: ({ context, event }) => event.value === context.secret, target: 'finished.won' },
          { guard: ({ context }) => context.guessesLeft === 1, target: 'finished.lost' },
          {
            actions: assign({
              guessesLeft: ({ context }) => context.guessesLeft - 1,
              hint: ({ context, event }) => (event.value < context.secret ? 'higher' : 'lower'),
            }),
          },
        ],
        giveUp: 'finished.lost',
      },
    },
    finished: {
      initial: 'lost',
      states: { won: { entry: 'confetti' }, lost: { entry: 'revealSecret' } },
      on: { playAgain: { target: 'guessing', actions: assign(newGame) } },
    },
  },
});
