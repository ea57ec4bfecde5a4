import { assign, createMachine } from 'xstate';

type Player = 'x' | 'o';
type Board = Array<Player | null>;

const LINES = [
  [0, 1, 2],
  [3, 4, 5],
  [6, 7, 8],
  [0, 3, 6],
  [1, 4, 7],
  [2, 5, 8],
  [0, 4, 8],
  [2, 4, 6],
];

const hasLine = (board: Board) =>
  LINES.some(([a, b, c]) => board[a] !== null && board[a] === board[b] && board[a] === board[c]);

const fresh = () => ({ board: Array(9).fill(null) as Board, turn: 'x' as Player });

export const ticTacToe = createMachine(
  {
    types: {} as {
      context: { board: Board; turn: Player; winner?: Player };
      events: { type: 'PLAY'; cell: number } | { type: 'RESET' };
    },
    id: 'ticTacToe',
    context: fresh(),
    initial: 'playing',
    states: {
      playing: {
        always: [
          { guard: 'won', target: 'over.won' },
          { guard: 'boardFull', target: 'over.drawn' },
        ],
        on: { PLAY: { guard: 'cellIsFree', actions: 'mark' } },
      },
      over: {
        initial: 'won',
        states: { won: { entry: 'crown' }, drawn: {} },
        on: { RESET: { target: 'playing', actions: 'clear' } },
      },
    },
  },
  {
    guards: {
      won: ({ context }) => hasLine(context.board),
      boardFull: ({ context }) => context.board.every(Boolean),
      cellIsFree: ({ context, event }) =>
        event.type === 'PLAY' && context.board[event.cell] === null,
    },
    actions: {
      mark: assign(({ context, event }) => {
        if (event.type !== 'PLAY') return {};
        const board = [...context.board];
        board[event.cell] = context.turn;
        return { board, turn: context.turn === 'x' ? 'o' : 'x' };
      }),
      crown: assign({ winner: ({ context }) => (context.turn === 'x' ? 'o' : 'x') }),
      clear: assign(() => ({ ...fresh(), winner: undefined })),
    },
  },
);
