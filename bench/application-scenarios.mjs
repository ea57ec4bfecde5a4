// The scenarios for timers, questions, broadcasts, shared data and steps. Each runs once on each store,
// at several sizes. `scenarios.mjs` explains their parts.

const STORES = [
  { name: 'sqlite', title: 'SQLite' },
  { name: 'postgres', title: 'PostgreSQL', server: 'postgresql' },
];
const NONE = { suffix: '-none', times: 0 };
const USUAL = { suffix: '', times: 1 };
const TENFOLD = { suffix: '-tenfold', times: 10 };

/**
 * `settings(sized)` gives the usual ones, of which `amount` names the one that differs by size. A target
 * holds at each size but none. One that is `over` a size holds for the ratio of each larger size to it.
 */
function scenario({ title, figures, targets, module, setUp, settings, amount }, sizes) {
  const hasUsual = sizes.includes(USUAL);
  const entries = STORES.flatMap((store) => sizes.map((size) => ({ store, ...size })));

  function contestant({ store, suffix, times }, usual) {
    return {
      name: store.name + suffix,
      label: (given) => `${store.title}, ${given[amount].toLocaleString('en')} ${amount}`,
      module,
      setUp,
      server: store.server,
      settings: { ...usual, [amount]: usual[amount] * times },
    };
  }

  function atEachSize({ label, over, ...target }) {
    return entries
      .filter(({ times }) => times > (over ?? NONE).times)
      .map(({ store, suffix, times }) => ({
        label: `${label}: ${store.title}${times > 1 && hasUsual ? ', tenfold' : ''}`,
        of: store.name + suffix,
        over: over && store.name + over.suffix,
        ...target,
      }));
  }

  return {
    title: hasUsual ? title : `${title}, tenfold`,
    onRequest: true,
    rounds: 1,
    figures,
    contestants: (sized) => entries.map((entry) => contestant(entry, settings(sized))),
    targets: targets.flatMap(atEachSize),
  };
}

const HEAP = { label: 'Heap against none', figure: 'heap', over: NONE, atMost: 1.1 };
const WAIT = { label: 'Longest wait, in ms', figure: 'worst', under: 1000 };
const ENQUEUEING = { label: 'While enqueueing, in ms', figure: 'enqueueWorst', under: 1000 };
/** One in ten, less what the two ends of the count can cut from a batch of sends. */
const SHARE = { label: 'Share under load', figure: 'lowShare', atLeast: 0.095 };

const waitingTimers = {
  title: 'Waiting timers',
  setUp: 'set-timers',
  module: 'waiting-timers',
  settings: (sized) => ({
    timers: sized(1_000_000),
    perTurn: 1000,
    idleMs: sized(4000),
    ticks: sized(30),
  }),
  amount: 'timers',
  figures: [
    'heap',
    'resident',
    'startMs',
    'idleCpu',
    'idleServer',
    'lateness',
    'setRate',
    'setHeap',
  ],
  targets: [HEAP, { label: 'Lateness, in ms', figure: 'lateness', under: 50 }],
};

const dueTimers = {
  title: 'Timers due in one second',
  module: 'due-timers',
  settings: (sized) => ({ timers: sized(100_000), perTurn: 100, livePerSecond: 50 }),
  amount: 'timers',
  figures: ['worst', 'p99', 'seconds', 'timeEach'],
  targets: [WAIT],
};

const questions = {
  title: 'Open questions',
  setUp: 'ask-questions',
  module: 'open-questions',
  settings: (sized) => ({
    questions: sized(100_000),
    perTurn: 10,
    turns: sized(10_000),
    lanes: 1000,
  }),
  amount: 'questions',
  figures: ['turnRate', 'heap', 'resident', 'setRate', 'setHeap'],
  targets: [HEAP, { label: 'Turns against none', figure: 'turnRate', over: NONE, atLeast: 0.8 }],
};

const broadcast = {
  title: 'A broadcast with no pace',
  module: 'broadcast',
  settings: (sized) => ({
    recipients: sized(50_000),
    perTurn: 1000,
    phaseSends: sized(10_000),
    livePerSecond: 50,
    busy: 200,
  }),
  amount: 'recipients',
  figures: ['worst', 'p99', 'sendRate', 'lowShare', 'enqueueSeconds', 'enqueueWorst'],
  targets: [WAIT, ENQUEUEING, SHARE],
};

const pacedBroadcast = {
  ...broadcast,
  title: 'A broadcast at a pace',
  settings: (sized) => ({
    ...broadcast.settings(sized),
    paceMs: 50,
    phaseSends: sized(100),
    livePerSecond: 3,
    busy: 50,
  }),
  figures: ['worstPaces', 'sendRate', 'lowShare', 'enqueueSeconds', 'enqueueWorst'],
  targets: [{ label: 'Longest wait, in paces', figure: 'worstPaces', under: 2 }, ENQUEUEING, SHARE],
};

const sharedKey = {
  title: 'Adding one to a shared key',
  module: 'shared-key',
  settings: (sized) => ({ conversations: sized(1000) }),
  amount: 'conversations',
  figures: ['seconds', 'total', 'runsEach', 'timeEach'],
  targets: [
    { label: 'Runs for each', figure: 'runsEach', atMost: 3 },
    { label: 'Time for each', figure: 'timeEach', over: USUAL, atMost: 2 },
  ],
};

const steps = {
  title: 'Many steps in a turn',
  module: 'steps',
  settings: (sized) => ({ steps: sized(100), turns: sized(11) }),
  amount: 'steps',
  figures: ['lastStep', 'firstStep', 'stepGrowth'],
  targets: [{ label: 'Last against first', figure: 'stepGrowth', isRatio: true, atMost: 1.25 }],
};

/** Where ten times the size takes many minutes, it is a scenario of its own. */
export const applicationScenarios = {
  timers: scenario(waitingTimers, [NONE, USUAL]),
  'timers-10x': scenario(waitingTimers, [NONE, TENFOLD]),
  due: scenario(dueTimers, [USUAL]),
  'due-10x': scenario(dueTimers, [TENFOLD]),
  questions: scenario(questions, [NONE, USUAL]),
  'questions-10x': scenario(questions, [NONE, TENFOLD]),
  broadcast: scenario(broadcast, [USUAL]),
  'broadcast-10x': scenario(broadcast, [TENFOLD]),
  paced: scenario(pacedBroadcast, [USUAL, TENFOLD]),
  'shared-key': scenario(sharedKey, [USUAL, TENFOLD]),
  steps: scenario(steps, [USUAL, TENFOLD]),
};
