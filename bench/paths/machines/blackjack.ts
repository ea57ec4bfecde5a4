import { assign, setup } from 'xstate';

type Table = { deck: number[]; player: number[]; dealer: number[]; chips: number; bet: number };

function shuffledDeck(): number[] {
  const deck = Array.from({ length: 52 }, (_, i) => Math.min((i % 13) + 1, 10));
  for (let i = deck.length - 1; i > 0; i--) {
    const j = Math.floor(Math.random() * (i + 1));
    [deck[i], deck[j]] = [deck[j], deck[i]];
  }
  return deck;
}

function score(hand: number[]): number {
  const sum = hand.reduce((a, b) => a + b, 0);
  return hand.includes(1) && sum <= 11 ? sum + 10 : sum;
}

export const blackjack = setup({
  types: {
    context: {} as Table,
    events: {} as { type: 'BET'; amount: number } | { type: 'HIT' } | { type: 'STAND' },
  },
  actions: {
    deal: assign(() => {
      const [a, b, c, ...deck] = shuffledDeck();
      return { deck, player: [a, b], dealer: [c] };
    }),
    draw: assign(({ context }, { to }: { to: 'player' | 'dealer' }) => ({
      [to]: [...context[to], context.deck[0]],
      deck: context.deck.slice(1),
    })),
    settle: assign(({ context }, { odds }: { odds: number }) => ({
      chips: context.chips + context.bet * odds,
      bet: 0,
    })),
  },
  guards: {
    bust: ({ context }, { who }: { who: 'player' | 'dealer' }) => score(context[who]) > 21,
  },
}).createMachine({
  id: 'blackjack',
  context: { deck: [], player: [], dealer: [], chips: 100, bet: 0 },
  initial: 'betting',
  states: {
    betting: {
      always: { guard: ({ context }) => context.chips === 0, target: 'broke' },
      on: {
        BET: {
          guard: ({ context, event }) => event.amount > 0 && event.amount <= context.chips,
          target: 'playerTurn',
          actions: [assign({ bet: ({ event }) => event.amount }), 'deal'],
        },
      },
    },
    playerTurn: {
      always: { guard: { type: 'bust', params: { who: 'player' } }, target: 'lost' },
      on: { HIT: { actions: { type: 'draw', params: { to: 'player' } } }, STAND: 'dealerTurn' },
    },
    dealerTurn: {
      entry: { type: 'draw', params: { to: 'dealer' } },
      after: {
        800: [
          {
            guard: ({ context }) => score(context.dealer) < 17,
            target: 'dealerTurn',
            reenter: true,
          },
          { guard: { type: 'bust', params: { who: 'dealer' } }, target: 'won' },
          { guard: ({ context }) => score(context.player) > score(context.dealer), target: 'won' },
          { target: 'lost' },
        ],
      },
    },
    won: { entry: { type: 'settle', params: { odds: 1 } }, after: { 2000: 'betting' } },
    lost: { entry: { type: 'settle', params: { odds: -1 } }, after: { 2000: 'betting' } },
    broke: { type: 'final' },
  },
});
