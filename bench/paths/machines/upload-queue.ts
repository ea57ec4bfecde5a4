import { randomUUID } from 'node:crypto';
import { assign, emit, fromCallback, sendTo, setup, stopChild } from 'xstate';
import type { ActorRefFrom } from 'xstate';

const MAX_BYTES = 10 * 1024 * 1024;

const uploader = fromCallback<{ type: 'PAUSE' }, { id: string; name: string }>(
  ({ input, sendBack, receive }) => {
    const timer = setTimeout(() => sendBack({ type: 'UPLOADED', id: input.id }), 30_000);
    receive(() => clearTimeout(timer));
    return () => clearTimeout(timer);
  },
);

interface Upload {
  id: string;
  name: string;
  ref: ActorRefFrom<typeof uploader>;
}

export const uploadQueue = setup({
  types: {
    context: {} as { uploads: Upload[]; finished: number },
    events: {} as
      | { type: 'ADD'; file: { name: string; size: number } }
      | { type: 'PAUSE'; id: string }
      | { type: 'UPLOADED'; id: string },
    emitted: {} as { type: 'rejected'; name: string } | { type: 'drained' },
  },
  actors: { uploader },
  guards: {
    exists: ({ context }, id: string) => context.uploads.some((upload) => upload.id === id),
  },
}).createMachine({
  id: 'uploads',
  context: { uploads: [], finished: 0 },
  initial: 'empty',
  on: {
    ADD: [
      {
        guard: ({ event }) => event.file.size > MAX_BYTES,
        actions: emit(({ event }) => ({ type: 'rejected', name: event.file.name })),
      },
      {
        target: '.busy',
        actions: assign({
          uploads: ({ context, event, spawn }) => {
            const id: string = randomUUID();
            const { name } = event.file;
            const ref = spawn('uploader', { id, input: { id, name } });
            return [...context.uploads, { id, name, ref }];
          },
        }),
      },
    ],
  },
  states: {
    empty: {},
    busy: {
      always: {
        guard: ({ context }) => context.uploads.length === 0,
        target: 'empty',
        actions: emit({ type: 'drained' }),
      },
      on: {
        PAUSE: {
          guard: { type: 'exists', params: ({ event }) => event.id },
          actions: sendTo(({ event }) => event.id, { type: 'PAUSE' }),
        },
        UPLOADED: {
          guard: { type: 'exists', params: ({ event }) => event.id },
          actions: [
            stopChild(({ event }) => event.id),
            assign(({ context, event }) => ({
              uploads: context.uploads.filter((upload) => upload.id !== event.id),
              finished: context.finished + 1,
            })),
          ],
        },
      },
    },
  },
});
