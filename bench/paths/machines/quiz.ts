import { assign, fromPromise, setup } from 'xstate';

interface Question {
  text: string;
  options: string[];
  answer: number;
}

const questionMachine = setup({
  types: {
    input: {} as Question,
    context: {} as Question & { correct: boolean },
    events: {} as { type: 'choose'; option: number },
    output: {} as { correct: boolean },
  },
}).createMachine({
  context: ({ input }) => ({ ...input, correct: false }),
  initial: 'asking',
  states: {
    asking: {
      after: { 20000: 'answered' },
      on: {
        choose: {
          target: 'answered',
          actions: assign({ correct: ({ context, event }) => event.option === context.answer }),
        },
      },
    },
    answered: { type: 'final' },
  },
  output: ({ context }) => ({ correct: context.correct }),
});

export const quizMachine = setup({
  types: {
    context: {} as { questions: Question[]; index: number; score: number },
    events: {} as { type: 'begin' } | { type: 'next' } | { type: 'quit' },
  },
  actors: {
    question: questionMachine,
    load: fromPromise(async () => {
      const response = await fetch('/questions');
      return (await response.json()) as { questions: Question[] };
    }),
  },
}).createMachine({
  id: 'quiz',
  context: { questions: [], index: 0, score: 0 },
  initial: 'lobby',
  states: {
    lobby: { on: { begin: { target: 'loading', actions: assign({ index: 0, score: 0 }) } } },
    loading: {
      invoke: {
        src: 'load',
        onDone: [
          {
            guard: ({ event }) => event.output.questions.length > 0,
            target: 'question',
            actions: assign({ questions: ({ event }) => event.output.questions }),
          },
          { target: 'lobby' },
        ],
        onError: 'lobby',
      },
    },
    question: {
      invoke: {
        id: 'question',
        src: 'question',
        input: ({ context }) => context.questions[context.index],
        onDone: {
          target: 'feedback',
          actions: assign({
            score: ({ context, event }) => context.score + (event.output.correct ? 1 : 0),
          }),
        },
      },
      on: { quit: 'lobby' },
    },
    feedback: {
      on: {
        next: [
          {
            guard: ({ context }) => context.index + 1 < context.questions.length,
            target: 'question',
            actions: assign({ index: ({ context }) => context.index + 1 }),
          },
          {
            guard: ({ context }) => context.score / context.questions.length >= 0.7,
            target: 'passed',
          },
          { target: 'failed' },
        ],
      },
    },
    passed: { type: 'final' },
    failed: { on: { quit: 'lobby' } },
  },
});
