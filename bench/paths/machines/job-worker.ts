import { assign, fromPromise, log, sendParent, setup } from 'xstate';

type Job = { id: number; kind: 'resize' | 'transcode'; path: string };

/** Spawned by a pool, to which it reports. */
export const workerMachine = setup({
  types: {
    input: {} as { name: string },
    context: {} as { name: string; job: Job | undefined; done: number },
    events: {} as { type: 'ASSIGN'; job: Job } | { type: 'SHUTDOWN' },
  },
  actors: {
    process: fromPromise(async ({ input }: { input: Job }) => ({ bytes: input.path.length })),
  },
  actions: {
    announce: sendParent(({ context }) => ({
      type: 'worker.status',
      name: context.name,
      jobsLeft: 10 - context.done,
    })),
  },
}).createMachine({
  id: 'worker',
  context: ({ input }) => ({ name: input.name, job: undefined, done: 0 }),
  initial: 'ready',
  states: {
    ready: {
      entry: 'announce',
      always: { guard: ({ context }) => context.done >= 10, target: 'retired' },
      on: {
        ASSIGN: { target: 'working', actions: assign({ job: ({ event }) => event.job }) },
        SHUTDOWN: 'retired',
      },
    },
    working: {
      invoke: {
        src: 'process',
        input: ({ context }) => context.job!,
        onDone: {
          target: 'ready',
          actions: [
            sendParent(({ context, event }) => ({
              type: 'job.done',
              id: context.job?.id,
              bytes: event.output.bytes,
            })),
            assign({ done: ({ context }) => context.done + 1 }),
          ],
        },
        onError: {
          target: 'ready',
          actions: sendParent(({ context }) => ({ type: 'job.failed', id: context.job?.id })),
        },
      },
      on: { ASSIGN: { actions: sendParent(({ event }) => ({ type: 'refused', job: event.job })) } },
    },
    retired: { type: 'final', entry: log(({ context }) => `${context.name} retired`) },
  },
  output: ({ context }) => ({ processed: context.done }),
});
