import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { root } from '../support/child.ts';
import { findApiBreaks } from './support/api-breaks.ts';
import { findCommandBreaks, readCommands } from './support/commands.ts';
import { parseListing, readPages } from './support/listing.ts';
import { findSchemaBreaks } from './support/schema-breaks.ts';

const RELEASE = `${root}test/released/0.1.0/`;
const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

describe('the API of 0.1.0', () => {
  const pages = readPages(`${RELEASE}api`);
  const released = parseListing(pages);

  /** The breaks that replacing some text within one declaration would make. */
  function breaksAfter(declaration: string, from: string, to: string) {
    const changed = pages.map((page) => {
      const start = page.search(new RegExp(`^(export )?\\w+ ${declaration}\\b`, 'm'));
      return start < 0 ? page : page.slice(0, start) + page.slice(start).replace(from, to);
    });
    expect(changed).not.toEqual(pages);
    return findApiBreaks(released, parseListing(changed));
  }

  it('is all in the current listing', () => {
    expect(findApiBreaks(released, parseListing(readPages(`${root}api`)))).toEqual([]);
  });

  it.each([
    ['feed', 'const feed', 'const fed', 'hawser/adapters/feed does not export feed'],
    ['Turn', 'keepAlive:', 'stayAlive:', 'Turn.keepAlive is gone'],
    ['FeedConfig', 'lane?:', 'lanes?:', 'FeedConfig.lane is gone'],
    ['FeedConfig', 'lane?:', 'lane:', 'FeedConfig.lane is required'],
    ['FeedConfig', 'url:', 'url?:', 'FeedConfig.url is optional'],
    ['FeedConfig', '{', '{ token: string;', 'FeedConfig.token is required'],
    ['FeedConfig', "'life'", "'life' | 'intervalMs'", 'FeedConfig.heartbeat.intervalMs is gone'],
    ['FeedConfig', '(string | object)[]', 'string[]', 'FeedConfig.send lost readonly'],
    ['InboundOptions', " | 'disconnect'", '', "InboundOptions.whenFull lost 'disconnect'"],
    ['Clock', '{', '{ elapsed(): number;', 'Clock.elapsed is required'],
    ['Message', 'readonly text:', 'readonly text?:', 'Message.text is optional'],
    ['Turn', 'attempt: number', 'attempt: number | null', 'Turn.attempt can be null'],
    ['Turn', 'options?: ReplyOptions', 'options: ReplyOptions', 'Turn.reply requires another'],
    ['Turn', ', options?: ReplyOptions', '', 'Turn.reply lost its argument 2'],
    ['Turn', 'State = AnyJson', 'State', 'Turn requires the type State'],
    ['Turn', 'Promise<string>', 'Promise<number>', 'Turn.stream() was string, and is number'],
    ['HawserError', 'readonly code', 'readonly kind', 'HawserError.code is gone'],
    ['EndpointCommand', "'stop'", "'halt'", 'EndpointCommand.type was'],
  ])('is broken if in %s "%s" becomes "%s"', (declaration, from, to, expected) => {
    expect(breaksAfter(declaration, from, to)).toContainEqual(expect.stringContaining(expected));
  });

  it.each([
    [
      'hawser',
      '        onMessage: TurnHandler<State>;',
      'onMessage: TurnHandler<State>; key: string;',
      'createRuntime(1).',
    ],
    ['hawser', 'TurnMessage<Raw = AnyJson>', 'TurnMessage<Raw = string>', 'Turn.messages'],
    [
      'hawser/testing',
      'state(conversation?: TestAddress)',
      'state(conversation?: string)',
      'TestRuntime.state(1)',
    ],
  ])('is broken if in today’s %s "%s" becomes "%s"', (specifier, from, to, expected) => {
    const changed = readPages(`${root}api`).map((page) =>
      page.startsWith(`# \`${specifier}\``) ? page.replace(from, to) : page,
    );
    expect(findApiBreaks(released, parseListing(changed))).toContainEqual(
      expect.stringContaining(expected),
    );
  });

  it.each([
    ['FeedConfig', '{', '{ token?: string | undefined;'],
    ['FeedConfig', 'url: string', 'url: string | URL'],
    ['Turn', '{', '{ step(name: string): void;'],
    ['Turn', 'typing: () => void', 'typing: (forMs?: number) => Promise<void>'],
    ['Runtime', '{', '{ pause(): void;'],
    ['IngressReport', '| QueueReport', "| QueueReport | { type: 'ingress.slow' }"],
  ])('is kept if in %s "%s" becomes "%s"', (declaration, from, to) => {
    expect(breaksAfter(declaration, from, to)).toEqual([]);
  });

  it('is kept if a type that is not exported is renamed', () => {
    const renamed = pages.map((page) => page.replaceAll(/\bComposable\b/g, 'Spawnable'));
    expect(renamed).not.toEqual(pages);
    expect(findApiBreaks(released, parseListing(renamed))).toEqual([]);
  });
});

describe('the config file of 0.1.0', () => {
  const released = readJson(`${RELEASE}hawser.schema.json`);

  it('is still accepted', () => {
    expect(findSchemaBreaks(released, readJson(`${root}hawser.schema.json`))).toEqual([]);
  });

  it.each([
    ['"hearEdits"', '"hearsEdits"', /hearEdits is gone/],
    ['"resend"', '"repeat"', /onUnknown has a narrower enum/],
    ['"maximum":10000', '"maximum":100', /concurrency has a narrower maximum/],
    ['"required":["store"', '"required":["merge","store"', /config.merge is required/],
  ])('is broken if %s becomes %s', (from, to, expected) => {
    const changed = JSON.parse(JSON.stringify(released).replaceAll(from, to));
    expect(findSchemaBreaks(released, changed)).toContainEqual(expect.stringMatching(expected));
  });
});

describe('the commands of 0.1.0', () => {
  const released = readJson(`${RELEASE}commands.json`);

  it('are all in the help', async () => {
    expect(findCommandBreaks(released, await readCommands(`${root}dist/cli/main.js`))).toEqual([]);
  });

  it.each([
    ['hawser dead show', 'hawser dead view', 'hawser dead show is gone'],
    ['"--watch"', '"--reload"', 'hawser run --watch is gone'],
    ['"--silent":false', '"--silent":true', 'hawser send --silent takes other values'],
    ['"stately",', '', 'hawser chart --format takes other values'],
    ['[conversation]', '<conversation>', 'hawser why takes <config> <conversation>, not'],
  ])('are broken if %s becomes %s', (from, to, expected) => {
    const changed = JSON.parse(JSON.stringify(released).replace(from, to));
    expect(findCommandBreaks(released, changed)).toEqual([expect.stringContaining(expected)]);
  });
});
