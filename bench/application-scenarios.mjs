// The scenarios for timers, questions, broadcasts, shared data and steps. Each runs once on each store,
// at a usual size and at ten times that. `scenarios.mjs` explains their parts.

const STORES = [
  { name: 'sqlite', title: 'SQLite' },
  { name: 'postgres', title: 'PostgreSQL', server: 'postgresql' },
];
const SIZES = [
  { suffix: '', times: 1 },
  { suffix: '-tenfold', times: 10 },
];
const NONE = { suffix: '-none', times: 0 };

const count = (value) => value.toLocaleString('en');

/**
 * `settings(sized)` gives the usual ones, of which `amount` names the one that grows. A target holds
 * at each size, and one that is `over` the size with that suffix holds at each larger size.
 */
function onEachStore({ module, setUp, amount, noun, sizes = SIZES, settings, targets, ...rest }) {
  const entries = STORES.flatMap((store) => sizes.map((size) => ({ store, ...size })));

  function contestant({ store, suffix, times }, usual) {
    return {
      name: store.name + suffix,
      label: (given) => `${store.title}, ${count(given[amount])} ${noun}`,
      module,
      setUp,
      server: store.server,
      settings: { ...usual, [amount]: usual[amount] * times },
    };
  }

  function atEachSize({ label, over, ...target }) {
    const least = sizes.find(({ suffix }) => suffix === over)?.times ?? 0;
    return entries
      .filter(({ times }) => times > least)
      .map(({ store, suffix, times }) => ({
        label: `${label}: ${store.title}${times > 1 ? ', tenfold' : ''}`,
        of: store.name + suffix,
        over: over === undefined ? undefined : store.name + over,
        ...target,
      }));
  }

  return {
    ...rest,
    onRequest: true,
    rounds: 1,
    contestants: (sized) => entries.map((entry) => contestant(entry, settings(sized))),
    targets: targets.flatMap(atEachSize),
  };
}

const TIME_EACH = { label: 'Time for each', figure: 'timeEach', over: '', atMost: 2 };
const HEAP = { label: 'Heap against none', figure: 'heap', over: NONE.suffix, atMost: 1.1 };
const ENQUEUEING = { label: 'Longest wait while enqueueing, in ms', figure: 'enqueueWorst', under: 1000 };
/** One in ten, less what the two ends of the count can cut from a batch of sends. */
const SHARE = { label: 'Share under load', figure: 'lowShare', atLeast: 0.095 };

export const applicationScenarios = {
  timers: onEachStore({
    title: 'Waiting timers',
    module: 'waiting-timers',
    setUp: 'set-timers',
    amount: 'timers',
    noun: 'waiting',
    sizes: [NONE, ...SIZES],
    settings: (sized) => ({ timers: sized(1_000_000), perTurn: 1000, idleMs: sized(4000), ticks: sized(30) }),
    figures: ['heap', 'resident', 'startMs', 'idleCpu', 'idleServer', 'lateness', 'setRate', 'setHeap'],
    targets: [HEAP, { label: 'Lateness, in ms', figure: 'lateness', under: 50 }],
  }),

  'due-timers': onEachStore({
    title: 'Timers due in one second',
    module: 'due-timers',
    amount: 'timers',
    noun: 'due',
    settings: (sized) => ({ timers: sized(100_000), perTurn: 100, livePerSecond: 50 }),
    figures: ['worst', 'p99', 'seconds', 'timeEach'],
    targets: [{ label: 'Longest wait, in ms', figure: 'worst', under: 1000 }, TIME_EACH],
  }),

  questions: onEachStore({
    title: 'Open questions',
    module: 'open-questions',
    setUp: 'ask-questions',
    amount: 'questions',
    noun: 'open',
    sizes: [NONE, ...SIZES],
    settings: (sized) => ({ questions: sized(100_000), perTurn: 10, turns: sized(10_000), lanes: 1000 }),
    figures: ['turnRate', 'heap', 'resident', 'setRate', 'setHeap'],
    targets: [HEAP, { label: 'Turns against none', figure: 'turnRate', over: NONE.suffix, atLeast: 0.8 }],
  }),

  broadcast: onEachStore({
    title: 'A broadcast with no pace',
    module: 'broadcast',
    amount: 'recipients',
    noun: 'recipients',
    settings: (sized) => ({ recipients: sized(50_000), perTurn: 1000, phaseSends: sized(10_000), livePerSecond: 50, busy: 200 }),
    figures: ['worst', 'p99', 'sendRate', 'lowShare', 'enqueueSeconds', 'enqueueWorst'],
    targets: [{ label: 'Longest wait, in ms', figure: 'worst', under: 1000 }, ENQUEUEING, SHARE],
  }),

  paced: onEachStore({
    title: 'A broadcast at a pace',
    module: 'broadcast',
    amount: 'recipients',
    noun: 'recipients',
    settings: (sized) => ({ recipients: sized(50_000), perTurn: 1000, phaseSends: sized(100), livePerSecond: 3, busy: 50, paceMs: 50 }),
    figures: ['worstPaces', 'sendRate', 'lowShare', 'enqueueSeconds', 'enqueueWorst'],
    targets: [{ label: 'Longest wait, in paces', figure: 'worstPaces', under: 2 }, ENQUEUEING, SHARE],
  }),

  'shared-key': onEachStore({
    title: 'Adding one to a shared key',
    module: 'shared-key',
    amount: 'conversations',
    noun: 'conversations',
    settings: (sized) => ({ conversations: sized(1000) }),
    figures: ['seconds', 'total', 'runsEach', 'timeEach'],
    targets: [{ label: 'Runs for each', figure: 'runsEach', atMost: 3 }, TIME_EACH],
  }),

  steps: onEachStore({
    title: 'Many steps in a turn',
    module: 'steps',
    amount: 'steps',
    noun: 'steps',
    settings: (sized) => ({ steps: sized(100), turns: sized(11) }),
    figures: ['lastStep', 'firstStep', 'stepGrowth'],
    targets: [{ label: 'Last against first', figure: 'stepGrowth', isRatio: true, atMost: 1.25 }],
  }),
};
