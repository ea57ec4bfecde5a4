import { assign, setup } from 'xstate';

export interface Todo {
  id: string;
  title: string;
  completed: boolean;
}
export type Filter = 'all' | 'active' | 'completed';

export const todosMachine = setup({
  types: {
    context: {} as { draft: string; todos: Todo[]; filter: Filter },
    events: {} as
      | { type: 'draft.change'; value: string }
      | { type: 'draft.commit' }
      | { type: 'todo.toggle'; id: string }
      | { type: 'todo.delete'; id: string }
      | { type: 'filter.change'; filter: Filter }
      | { type: 'todos.clearCompleted' },
  },
  actions: { persist: () => {} },
}).createMachine({
  id: 'todos',
  context: { draft: '', todos: [], filter: 'all' },
  on: {
    'draft.change': { actions: assign({ draft: ({ event }) => event.value }) },
    'draft.commit': {
      guard: ({ context }) => context.draft.trim().length > 0,
      actions: [
        assign({
          draft: '',
          todos: ({ context }) => [
            ...context.todos,
            { id: Math.random().toString(36).slice(2), title: context.draft, completed: false },
          ],
        }),
        'persist',
      ],
    },
    'todo.toggle': {
      actions: [
        assign({
          todos: ({ context, event }) =>
            context.todos.map((todo) =>
              todo.id === event.id ? { ...todo, completed: !todo.completed } : todo,
            ),
        }),
        'persist',
      ],
    },
    'todo.delete': {
      actions: assign({
        todos: ({ context, event }) => context.todos.filter(({ id }) => id !== event.id),
      }),
    },
    'filter.change': { actions: assign({ filter: ({ event }) => event.filter }) },
    'todos.clearCompleted': {
      guard: ({ context }) => context.todos.some((todo) => todo.completed),
      actions: assign({ todos: ({ context }) => context.todos.filter((todo) => !todo.completed) }),
    },
  },
});
