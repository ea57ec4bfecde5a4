import { assign, createMachine } from 'xstate';

interface User {
  id: string;
  roles: Array<'author' | 'editor' | 'legal'>;
}

type ReviewEvent =
  | { type: 'EDIT'; user: User; body: string }
  | { type: 'SUBMIT' }
  | { type: 'APPROVE'; user: User }
  | { type: 'REJECT'; user: User; reason?: string }
  | { type: 'PUBLISH' };

interface ReviewContext {
  authorId: string;
  body: string;
  revision: number;
  feedback: string[];
  publishedAt?: string;
}

const hasRole =
  (role: User['roles'][number]) =>
  ({ context, event }: { context: ReviewContext; event: { user: User } }) =>
    event.user.roles.includes(role) && event.user.id !== context.authorId;

export const reviewMachine = createMachine({
  types: {} as { context: ReviewContext; events: ReviewEvent; input: { authorId: string } },
  id: 'review',
  context: ({ input }) => ({ authorId: input.authorId, body: '', revision: 0, feedback: [] }),
  initial: 'draft',
  states: {
    draft: {
      on: {
        EDIT: {
          guard: ({ context, event }) => event.user.id === context.authorId,
          actions: assign({ body: ({ event }) => event.body }),
        },
        SUBMIT: { guard: ({ context }) => context.body.split(/\s+/).length >= 5, target: 'review' },
      },
    },
    review: {
      type: 'parallel',
      entry: assign({ revision: ({ context }) => context.revision + 1 }),
      states: {
        editorial: {
          initial: 'pending',
          states: {
            pending: { on: { APPROVE: { guard: hasRole('editor'), target: 'approved' } } },
            approved: { type: 'final' },
          },
        },
        legal: {
          initial: 'pending',
          states: {
            pending: { on: { APPROVE: { guard: hasRole('legal'), target: 'approved' } } },
            approved: { type: 'final' },
          },
        },
      },
      on: {
        REJECT: {
          guard: ({ event }) => Boolean(event.reason),
          target: 'draft',
          actions: assign({
            feedback: ({ context, event }) => [...context.feedback, event.reason!],
          }),
        },
      },
      onDone: 'approved',
    },
    approved: { on: { PUBLISH: 'published' } },
    published: { type: 'final', entry: assign({ publishedAt: () => new Date().toISOString() }) },
  },
});
