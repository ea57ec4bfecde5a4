import { assign, createMachine, raise } from 'xstate';

const LIVES = 6;

const isNewLetter = ({ context, event }) =>
  /^[a-z]$/.test(event.letter) && !context.tried.includes(event.letter);
const isSolved = ({ context }) => context.word.split('').every((c) => context.tried.includes(c));

export const hangman = createMachine({
  id: 'hangman',
  context: ({ input }) => ({ word: input?.word ?? 'statechart', tried: [], lives: LIVES }),
  initial: 'playing',
  states: {
    playing: {
      on: {
        LETTER: {
          guard: isNewLetter,
          actions: [
            assign({ tried: ({ context, event }) => [...context.tried, event.letter] }),
            assign({
              lives: ({ context, event }) =>
                context.word.includes(event.letter) ? context.lives : context.lives - 1,
            }),
            raise({ type: 'CHECK' }),
          ],
        },
        SOLVE: [
          {
            guard: ({ context, event }) => event.word.toLowerCase() === context.word,
            target: 'saved',
          },
          { target: 'hanged', actions: assign({ lives: 0 }) },
        ],
        CHECK: [
          { guard: isSolved, target: 'saved' },
          { guard: ({ context }) => context.lives === 0, target: 'hanged' },
        ],
      },
    },
    saved: { type: 'final' },
    hanged: { type: 'final' },
  },
  output: ({ context }) => ({ score: context.lives * 10 }),
});
