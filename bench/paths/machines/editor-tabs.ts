import { assign, createMachine, sendTo, stopChild, type ActorRefFrom } from 'xstate';

const tabMachine = createMachine({
  id: 'tab',
  initial: 'saved',
  states: {
    saved: { on: { TYPE: 'modified' } },
    modified: { on: { SAVE: 'saved' } },
  },
});

const makeId = () => `tab-${Math.floor(Math.random() * 1e9)}`;

export const editorMachine = createMachine({
  types: {} as {
    context: { tabs: ActorRefFrom<typeof tabMachine>[]; active: number };
    events:
      | { type: 'NEW_TAB' }
      | { type: 'SELECT'; index: number }
      | { type: 'KEYPRESS' }
      | { type: 'SAVE' }
      | { type: 'CLOSE' };
  },
  id: 'editor',
  context: { tabs: [], active: -1 },
  initial: 'welcome',
  on: {
    NEW_TAB: {
      target: '.editing',
      actions: assign({
        tabs: ({ context, spawn }) => [...context.tabs, spawn(tabMachine, { id: makeId() })],
        active: ({ context }) => context.tabs.length,
      }),
    },
  },
  states: {
    welcome: {},
    editing: {
      always: { guard: ({ context }) => !context.tabs.length, target: 'welcome' },
      on: {
        SELECT: {
          guard: ({ context, event }) => context.tabs[event.index] !== undefined,
          actions: assign({ active: ({ event }) => event.index }),
        },
        KEYPRESS: {
          actions: sendTo(({ context }) => context.tabs[context.active], { type: 'TYPE' }),
        },
        SAVE: {
          guard: ({ context }) => context.tabs[context.active].getSnapshot().matches('modified'),
          actions: sendTo(({ context }) => context.tabs[context.active], { type: 'SAVE' }),
        },
        CLOSE: {
          actions: [
            stopChild(({ context }) => context.tabs[context.active]),
            assign(({ context }) => {
              const tabs = context.tabs.filter((_, index) => index !== context.active);
              return { tabs, active: tabs.length - 1 };
            }),
          ],
        },
      },
    },
  },
});
