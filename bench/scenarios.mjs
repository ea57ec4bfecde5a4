// What is measured, against whom, and to which target.
//
// A contestant runs `contestants/<module>.mjs` with its `settings`. It may need a `server`, a
// `minNode`, or a copy of a full `store`. `sized(n)` scales an amount of work by `--size`.
// A peer first tries each of its `tunings`, and keeps the quickest. A `setUp` module runs first, on
// the same store, in a process of its own.
import { applicationScenarios } from './application-scenarios.mjs';

const EVENTS = 100_000;
const LANES = 1000;
/** Hawser's deliveries at once, unless a scenario names another number. Its default is 32. */
const CONCURRENCY = 256;

const count = (value) => value.toLocaleString('en');

function hawser(name, what, settings, more) {
  return {
    name,
    label: ({ concurrency }) => `${what}, concurrency ${concurrency ?? '32 (the default)'}`,
    module: 'inbox',
    settings: { lanes: LANES, concurrency: CONCURRENCY, ...settings },
    ...more,
  };
}

function bullmq(name, settings) {
  return {
    name,
    label: ({ isBulk, appendfsync, concurrency, enableAutoPipelining }) =>
      `BullMQ ${isBulk ? 'addBulk' : 'add'}, appendfsync ${appendfsync}, concurrency ${count(concurrency)}` +
      (enableAutoPipelining ? ', pipelined' : ''),
    module: 'bullmq',
    isPeer: true,
    server: 'redis-server',
    settings: { lanes: LANES, concurrency: 200, enableAutoPipelining: true, ...settings },
    tunings: [
      { concurrency: 200, enableAutoPipelining: false },
      { concurrency: 200, enableAutoPipelining: true },
      { concurrency: 1000, enableAutoPipelining: true },
    ],
  };
}

function pgBoss(name, what, settings) {
  return {
    name,
    label: ({ workers, batchSize, poolSize }) =>
      `pg-boss ${what}, fetching ${workers} × ${count(batchSize)}, pool of ${poolSize}`,
    module: 'pg-boss',
    isPeer: true,
    server: 'postgresql',
    minNode: 22,
    settings: { lanes: LANES, workers: 1, batchSize: 1000, poolSize: 10, restMs: 10, ...settings },
    tunings: [
      { workers: 1, batchSize: 1000 },
      settings.isBulk ? { workers: 2 } : { batchSize: 5000, poolSize: 30 },
    ],
  };
}

function client(name, module, settings, kind = name) {
  const what = kind === 'ws' ? 'Raw ws' : 'createEndpoint';
  return {
    name,
    label: ({ endpoints }) => (endpoints ? `${what}, ${count(endpoints)} open` : what),
    module,
    isPeer: kind === 'ws',
    settings: { client: kind, ...settings },
  };
}

function remembered(sized) {
  const store = { events: sized(1_000_000) };
  const what = `${count(store.events)} remembered ids`;
  return hawser('remembered', what, { events: sized(EVENTS) }, { store });
}

function ratio(label, of, over, bound, figure = 'rate') {
  return { label, figure, of, over, ...bound };
}

function limit(label, figure, bound) {
  return { label, figure, of: 'hawser', ...bound };
}

export const scenarios = {
  throughput: {
    title: 'Admission to committed completion, Hawser on SQLite',
    figures: ['rate'],
    contestants(sized) {
      const events = sized(EVENTS);
      return [
        hawser('hawser', 'Hawser', { events, concurrency: LANES }),
        hawser('hawser-256', 'Hawser', { events }),
        hawser('hawser-default', 'Hawser', { events, concurrency: undefined }),
        bullmq('bullmq', { events, appendfsync: 'always' }),
        bullmq('bullmq-bulk', { events, appendfsync: 'everysec', isBulk: true }),
        {
          name: 'plainjob',
          label: () => 'plainjob, synchronous=NORMAL, bulk, 1 worker',
          module: 'plainjob',
          isPeer: true,
          minNode: 22,
          settings: { events, lanes: LANES },
        },
      ];
    },
    targets: [
      ratio('Against BullMQ, always', 'hawser', 'bullmq', { atLeast: 3 }),
      ratio('Against plainjob', 'hawser', 'plainjob', { atLeast: 2.5 }),
      ratio('Against BullMQ in bulk, everysec', 'hawser', 'bullmq-bulk'),
      ratio('At the default, against BullMQ, always', 'hawser-default', 'bullmq'),
      ratio('At the default, against plainjob', 'hawser-default', 'plainjob'),
    ],
  },

  remembered: {
    title: 'With remembered ids',
    figures: ['rate'],
    contestants: (sized) => [
      hawser('empty', 'An empty store', { events: sized(EVENTS) }),
      remembered(sized),
    ],
    targets: [ratio('Against an empty store', 'remembered', 'empty', { atLeast: 0.5 })],
  },

  blocked: {
    title: 'Beside blocked lanes',
    figures: ['rate'],
    contestants(sized) {
      const open = remembered(sized);
      const store = { base: open.store, events: sized(1_000_000), isBlocked: true };
      const what = `The same and ${count(store.events)} blocked events`;
      return [open, hawser('blocked', what, open.settings, { store })];
    },
    targets: [ratio('Against no blocked lanes', 'blocked', 'remembered', { atLeast: 0.8 })],
  },

  'hot-lane': {
    title: 'One hot lane',
    figures: ['rate'],
    contestants: (sized) => [
      hawser('hawser', 'Hawser', { events: sized(10_000), lanes: 1 }),
      {
        name: 'bare',
        label: () => 'A bare loop of one synced commit for each event',
        module: 'bare-commits',
        settings: { events: sized(10_000) },
      },
    ],
    targets: [ratio('Against the bare loop', 'hawser', 'bare', { atLeast: 0.5 })],
  },

  trip: {
    title: 'The whole trip: socket, turn with state, reply, receipt',
    figures: ['rate'],
    contestants: (sized) => [
      hawser('trip', 'The whole trip', { events: sized(EVENTS / 2) }, { module: 'trip' }),
      hawser('inbox', 'Admission to completion', { events: sized(EVENTS) }),
    ],
    targets: [ratio('Against admission to completion', 'trip', 'inbox', { atLeast: 0.33 })],
  },

  postgres: {
    title: 'Admission to committed completion, on PostgreSQL',
    figures: ['rate'],
    contestants(sized) {
      const events = sized(30_000);
      const server = 'postgresql';
      return [
        hawser('hawser', 'Hawser', { events, concurrency: LANES }, { server }),
        hawser('hawser-256', 'Hawser', { events }, { server }),
        hawser('hawser-default', 'Hawser', { events, concurrency: undefined }, { server }),
        pgBoss('pg-boss-send', 'send', { events, isBulk: false, isOrdered: false }),
        pgBoss('pg-boss-bulk', 'ordered bulk', { events, isBulk: true, isOrdered: true }),
        pgBoss('pg-boss-unordered', 'unordered bulk', { events, isBulk: true, isOrdered: false }),
      ];
    },
    targets: [
      ratio('Against pg-boss send', 'hawser', 'pg-boss-send', { atLeast: 5 }),
      ratio('Against pg-boss ordered bulk', 'hawser', 'pg-boss-bulk', { atLeast: 1 }),
      ratio('Against pg-boss unordered bulk', 'hawser', 'pg-boss-unordered'),
      ratio('At the default, against send', 'hawser-default', 'pg-boss-send'),
      ratio('At the default, against ordered bulk', 'hawser-default', 'pg-boss-bulk'),
    ],
  },

  latency: {
    title: 'Admission to handler, at 5,000 a second',
    figures: ['p50', 'p99', 'worst'],
    contestants(sized) {
      const settings = { events: sized(25_000), perSecond: 5000, warmUpEvents: 10_000 };
      return [hawser('hawser', 'Hawser', settings, { module: 'latency' })];
    },
    targets: [
      limit('p50, in ms', 'p50', { under: 1.5 }),
      limit('p99, in ms', 'p99', { under: 10 }),
    ],
  },

  'loop-delay': {
    title: 'Event-loop delay at saturation',
    figures: ['loopDelayP99', 'rate'],
    contestants: (sized) => [hawser('hawser', 'Hawser', { events: sized(EVENTS) })],
    targets: [limit('p99, in ms', 'loopDelayP99', { under: 20 })],
  },

  frames: {
    title: 'Receiving and parsing 200-byte frames',
    figures: ['frameRate'],
    contestants: (sized) =>
      ['hawser', 'ws'].map((name) => client(name, 'frames', { frames: sized(1_000_000) })),
    targets: [ratio('Against raw ws', 'hawser', 'ws', { atLeast: 0.85 }, 'frameRate')],
  },

  heap: {
    title: 'Heap for each open endpoint',
    figures: ['memoryEach'],
    contestants: (sized) =>
      ['hawser', 'ws'].map((name) => client(name, 'connections', { endpoints: sized(10_000) })),
    targets: [limit('KB for each createEndpoint', 'memoryEach', { atMost: 16 })],
  },

  tenfold: {
    title: 'Ten times the events, lanes or endpoints',
    figures: ['timeEach', 'memoryEach'],
    contestants(sized) {
      const inbox = (name, events, lanes) => {
        const what = `${count(events)} events in ${count(lanes)} lanes`;
        return hawser(name, what, { events, lanes, warmUpEvents: 5000 });
      };
      const [events, lanes, endpoints] = [sized(10_000), sized(LANES), sized(1000)];
      return [
        inbox('events', events, lanes),
        inbox('more-events', 10 * events, lanes),
        inbox('more-lanes', 10 * events, 10 * lanes),
        client('endpoints', 'connections', { endpoints }, 'hawser'),
        client('more-endpoints', 'connections', { endpoints: 10 * endpoints }, 'hawser'),
      ];
    },
    targets: [
      ['Events', 'more-events', 'events'],
      ['Lanes', 'more-lanes', 'more-events'],
      ['Endpoints', 'more-endpoints', 'endpoints'],
    ].flatMap(([what, of, over]) => [
      ratio(`${what}: time`, of, over, { atMost: 2 }, 'timeEach'),
      ratio(`${what}: memory`, of, over, { atMost: 2 }, 'memoryEach'),
    ]),
  },

  soak: {
    title: 'A soak with churning conversations and cuts',
    onRequest: true,
    rounds: 1,
    figures: [
      ...['heap', 'resident', 'handles', 'file'].flatMap((name) => [name, `${name}Growth`]),
      'cuts',
      'pace',
    ],
    contestants: (sized) => [
      {
        name: 'hawser',
        label: ({ perSecond, seconds }) => `${count(perSecond)} messages a second for ${seconds} s`,
        module: 'soak',
        settings: { seconds: sized(600), perSecond: 1000, lanes: 200, turns: 5 },
      },
    ],
    targets: [
      limit('Pace kept', 'pace', { isRatio: true, atLeast: 0.95 }),
      limit('Heap: last third over middle third', 'heapGrowth', { isRatio: true, atMost: 1.05 }),
      limit('Resident memory: the same', 'residentGrowth', { isRatio: true, atMost: 1.1 }),
      limit('Handles: the same', 'handlesGrowth', { isRatio: true, atMost: 1.1 }),
      limit('File size: the same', 'fileGrowth', { isRatio: true, atMost: 1.05 }),
    ],
  },

  ...applicationScenarios,
};

/** Programs with a method and a report of their own. Each is given what follows its name. */
export const scripts = {
  outage: { file: 'outage/main.mjs', title: 'Five outages, beside other reconnecting clients' },
  restart: { file: 'restart.mjs', title: 'Interrupted work running again after a SIGKILL' },
  'frozen-link': { file: 'frozen-link.mjs', title: 'Replacing a frozen WebSocket' },
  endpoints: { file: 'endpoints.mjs', title: 'Starting and stopping 1,000 endpoints in a runtime' },
  inspector: { file: 'inspector.mjs', title: 'Throughput while the live page is read' },
  text: { file: 'text.mjs', title: 'Splitting and sanitising awkward text' },
  markdown: { file: 'markdown.mjs', title: 'Reading, splitting and rendering Markdown' },
  hosts: {
    file: 'hosts.mjs',
    server: 'postgresql',
    title: 'Failover, scaling and table sizes on PostgreSQL',
  },
};
