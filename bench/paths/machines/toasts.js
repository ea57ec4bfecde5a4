import { assign, createMachine, enqueueActions, fromCallback } from 'xstate';

const MAX_VISIBLE = 3;

const countdown = fromCallback(({ input, sendBack }) => {
  const handle = setTimeout(() => sendBack({ type: 'dismiss', id: input.id }), input.duration);
  return () => clearTimeout(handle);
});

export const toaster = createMachine({
  id: 'toaster',
  context: { toasts: [], nextId: 1, missed: 0 },
  initial: 'on',
  states: {
    on: {
      on: {
        show: [
          {
            guard: ({ context }) => context.toasts.length < MAX_VISIBLE,
            actions: assign(({ context, event, spawn }) => {
              const id = `toast-${context.nextId}`;
              const duration = event.level === 'error' ? 10000 : 4000;
              const ref = spawn(countdown, { id, input: { id, duration } });
              return {
                nextId: context.nextId + 1,
                toasts: context.toasts.concat({ id, text: event.text, ref }),
              };
            }),
          },
          { actions: assign({ missed: ({ context }) => context.missed + 1 }) },
        ],
        dismiss: {
          actions: enqueueActions(({ context, event, enqueue }) => {
            const toast = context.toasts.find((t) => t.id === event.id);
            if (!toast) return;
            enqueue.stopChild(toast.ref);
            enqueue.assign({ toasts: context.toasts.filter((t) => t !== toast) });
          }),
        },
        mute: 'muted',
      },
    },
    muted: {
      entry: enqueueActions(({ context, enqueue }) => {
        for (const toast of context.toasts) enqueue.stopChild(toast.ref);
        enqueue.assign({ toasts: [] });
      }),
      on: {
        show: { actions: assign({ missed: ({ context }) => context.missed + 1 }) },
        unmute: { target: 'on', actions: assign({ missed: 0 }) },
      },
    },
  },
});
