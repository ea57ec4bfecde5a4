import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/cli/config/load.ts';
import { silentLogger } from '../../src/core/logger.ts';
import { root } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const HEAD = 'store: bot.db\nhandler: ./bot.mjs\n';
const CLEAN = `${HEAD}concurrency: 4
adapters:
  ntfy:
    url: http://127.0.0.1:8080
    topics: [help, "007"]
`;
const AS_JSON = JSON.stringify(
  {
    $schema: './hawser.schema.json',
    store: 'bot.db',
    handler: './bot.mjs',
    concurrency: 4,
    adapters: { ntfy: { url: 'http://127.0.0.1:8080', topics: ['help', '007'] } },
  },
  null,
  '\t',
);
const env = { PORT: '8080', FOUR: '4', EMPTY: '', SECRET: 'hunter2 hunter2' };

async function load(text: string | Uint8Array, name = 'hawser.yaml', files = {}) {
  const folder = tempFolder({ [name]: text, ...files });
  const config = await loadConfig(join(folder, name), env);
  const plans = await Promise.all(config.adapters.map((adapter) => adapter.plan(silentLogger)));
  return { ...config, folder, endpoints: plans.flat().map((plan) => plan.config) };
}

describe('a config as people save it', () => {
  it.each([
    ['clean', CLEAN],
    ['with a byte-order mark and CRLF', `\uFEFF${CLEAN.replaceAll('\n', ' # note\r\n')}`],
    ['as .yml', `---\n${CLEAN}`, 'hawser.yml'],
    ['as .json', `\uFEFF${AS_JSON}`, 'hawser.json'],
    ['as .json with comments', `// note\n${AS_JSON.replace('4,', '4, /* "a": 1 */')}`, 'a.json'],
    ['with a number where a string is meant', CLEAN.replace('"007"', '007')],
    ['with placeholders', CLEAN.replace('8080', '${PORT}').replace(': 4', ': ${FOUR}')],
    [
      'with blank values',
      `${CLEAN}    token:\n    endpoints:\n    settleMs: \${EMPTY}\nretryPolicy:\n`,
    ],
    [
      'with anchors',
      `x-shared: &shared\n  topics: [help, 007]\n${CLEAN.replace(/topics.*/, '<<: *shared')}`,
    ],
  ])('means the same %s', async (_, text, name?: string) => {
    const { store, folder, options, endpoints } = await load(text, name);
    expect(store).toBe(join(folder, 'bot.db'));
    expect(options).toMatchObject({ concurrency: 4, retryPolicy: { baseMs: 1000 } });
    expect(endpoints).toMatchObject([
      { url: 'http://127.0.0.1:8080', topics: ['help', '007'], settleMs: 2000 },
    ]);
  });

  it('keeps every digit of a number that is meant as text', async () => {
    const entries = '[{ name: 1, token: 12345678901234567890 }, { name: 2.0, token: 1e5 }]';
    const { endpoints } = await load(`${CLEAN}    endpoints: ${entries}\n`);
    expect(endpoints).toMatchObject([
      { name: '1', token: '12345678901234567890' },
      { name: '2.0', token: '1e5' },
    ]);
  });

  it.each([
    ['$NTFY_TOKEN', true],
    ['$SECRET', true],
    ['tk-$SUFFIX', true],
    ['pa$$W0RD', false],
    ['${PORT}', false],
    ['$ecret123', false],
  ])('takes the token %s, and warns of missing braces: %s', async (token, warns) => {
    const { warnings } = await load(`${CLEAN}    endpoints: [{ name: a, token: "${token}" }]\n`);
    const warning = /hawser.yaml:8: adapters.ntfy.endpoints\[0\].token: is taken as text.* braces/;
    expect(warnings).toEqual(warns ? [expect.stringMatching(warning)] : []);
  });

  it('tells the runtime which values came from the environment', async () => {
    expect((await load(CLEAN.replace('8080', '${PORT}'))).secrets).toEqual({ 8080: '${PORT}' });
  });
});

describe('a faulty config', () => {
  it.each([
    [`${CLEAN}    tokn: 5\n`, ':8: adapters.ntfy.tokn: unknown key "tokn". Did you mean "token"?'],
    [`${CLEAN}stor:\n`, ':8: stor: unknown key "stor". Did you mean "store"?'],
    [
      `${CLEAN}retryPolicy: { baseMS: 1 }\n`,
      ':8: retryPolicy.baseMS: unknown key "baseMS". Did you mean',
    ],
    [CLEAN.replace('ntfy', 'nfty'), ':5: adapters.nfty: unknown adapter. Did you mean "ntfy"?'],
    [`${CLEAN}    token: \${NOPE}\n`, ':8: adapters.ntfy.token: the variable NOPE is not set.'],
    [CLEAN.replace('http://', ''), ":6: adapters.ntfy.url: must be the server's address"],
    [CLEAN.replace(/\[.*/, 'help'), ':7: adapters.ntfy.topics: must be a list of topics'],
    [`${CLEAN}turnTimeoutMs: soon\n`, ':8: turnTimeoutMs: must be a number above zero'],
    [CLEAN.replace(': 4', ': 4a'), ':3: concurrency: must be a number. Write digits alone'],
    [CLEAN.replace('bot.db', 'sqlite:bot.db'), ':1: store: must be the path of a SQLite file'],
    [CLEAN.replace(': 4', ': -1'), ':3: concurrency: Too small'],
    [CLEAN.replace(': 4', ': "-1"'), ':3: concurrency: Too small'],
    [
      `${CLEAN}    endpoints:\n      - name: a\n      - name: b\n        since: never\n`,
      ':11: adapters.ntfy.endpoints[1].since: Invalid option: expected one of "now"|"all"',
    ],
    [CLEAN.replace('help', '${TOPIC}'), /:7: .* put quotes around a placeholder/],
    [CLEAN.replace('    url', '\turl'), /:6: .* Indent with spaces/],
    [`${CLEAN}store: other.db\n`, ':8: this key appears twice.'],
    [`${CLEAN}    token: !env TOKEN\n`, ':8: Unresolved tag.'],
    [`${CLEAN}retryPolicy: &loop { baseMs: *loop }\n`, ':8: retryPolicy.baseMs: contains itself'],
    [`${HEAD}adapters:\n`, ':3: adapters: must map each adapter to its options'],
    [`\`\`\`yaml\n${CLEAN}\`\`\`\n`, ':1: this is a Markdown fence.'],
    [CLEAN.replace(' ', '\u00A0'), ':1: this line has a no-break space.'],
    ['# nothing yet\n', 'must be a mapping with store, handler and adapters'],
    [Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'), 'is not UTF-8 text. Save it as UTF-8.'],
  ])('names the file, the place and the remedy: %#', async (text, message) => {
    const loading = load(text);
    await expect(loading).rejects.toThrow(/hawser\.yaml/);
    await expect(loading).rejects.toThrow(message);
  });

  it('reports the faults of every part at once, in the order of the file', async () => {
    const text = `${HEAD}adapters:
  nfty: {}
  telegram: { token: "\${NOPE}" }
  feed: ws://127.0.0.1
  mine: { module: ./gone.mjs }
  ntfy: { url: "http://127.0.0.1", topics: help }
concurrency: -1
`;
    const report = await load(text).then(() => '', String);
    expect(report.match(/(?<=hawser\.yaml:)\d+: [\w.]+/g)).toEqual([
      '4: adapters.nfty',
      '5: adapters.telegram.token',
      '6: adapters.feed',
      '7: adapters.mine.module',
      '8: adapters.ntfy.topics',
      '9: concurrency',
    ]);
  });

  it.each(['bot.mjs', 'bot.db'])('asks for the config when it is given %s', async (name) => {
    await expect(load('', name)).rejects.toThrow(`${name} is not a config. Give the YAML`);
  });

  it('never quotes a line that it cannot parse', async () => {
    const error = await load(`${CLEAN}    token: "a" hunter2\n`).catch(String);
    expect(error).toContain('hawser.yaml:8');
    expect(error).not.toContain('hunter2');
  });
});

describe("a user's own modules", () => {
  const adapter = (schema: string) => `
    import { defineAdapter } from '${root}dist/index.js';
    import { z } from '${root}node_modules/zod/index.js';
    const id: string = 'mine';
    export default defineAdapter({ id, capabilities: ['inbound'], schema: ${schema}, create: () => ({}) });`;
  const config = (options: string) =>
    `${HEAD}adapters:\n  mine: { module: lib/a.ts, ${options} }\n`;

  it('loads an adapter in TypeScript, and reads scalars as its schema means them', async () => {
    const files = {
      'lib/a.ts': adapter('z.object({ port: z.number(), pin: z.string(), on: z.boolean() })'),
    };
    const text = config('port: "${PORT}", pin: 0042, on: "${ON:-true}"');
    const { endpoints } = await load(text, 'hawser.yaml', files);
    expect(endpoints).toEqual([{ name: 'default', port: 8080, pin: '0042', on: true }]);
  });

  it('shows the placeholder where a schema would quote its value', async () => {
    const schema = 'z.object({ a: z.never({ error: (issue) => `refused ${issue.input}` }) })';
    await expect(
      load(config('a: "${SECRET}"'), 'hawser.yaml', { 'lib/a.ts': adapter(schema) }),
    ).rejects.toThrow(/adapters\.mine\.a: refused \$\{SECRET\}$/);
  });

  it.each([
    [{}, /:2: handler: There is no file .*bot\.mjs\. Create it/],
    [{ 'bot.mjs': 'export const a = 1;' }, /handler: \.\/bot\.mjs has no default function/],
    [{ 'bot.mjs': 'throw new Error("no database");' }, /Loading \.\/bot\.mjs failed: no database/],
    [
      { 'bot.mjs': 'export default () => {}; export const oncontrol = () => {};' },
      /exports "oncontrol", which is never called\. Did you mean "onControl"/,
    ],
  ])('explains a handler that cannot be used: %j', async (files, message) => {
    const { loadHandler } = await load(CLEAN, 'hawser.yaml', files);
    await expect(loadHandler()).rejects.toThrow(message);
  });
});
