import { defineAdapter } from 'hawser';
import type { ContentOptions, ContentReference, MediaRef, ResolveOptions } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { hooked, latch, prepare, start, until } from '../reload/harness.ts';

const endpoint = { id: 'chat~a', adapter: 'chat' };
const conversation = { endpoint, kind: 'group', id: 'room' } as const;
const forward = (forwardId: string) => ({ kind: 'forward', conversation, forwardId }) as const;
const quote = { kind: 'message', message: { conversation, id: '7' } } as const;
const media = { kind: 'media', conversation, media: { kind: 'file', value: 'x' } } as const;
const text = (value: string) => ({ type: 'text', data: { text: value } });
const nested = (id: string, entries?: unknown) => ({ type: 'forward', data: { id, entries } });
const entry = (...segments: unknown[]) => ({ segments });
const found = (value: unknown) => ({ status: 'resolved', value });
const never = () => new Promise<never>(() => {});
const SIGNED = 'https://media.example/download?appid=1407&fileid=abc&rkey=CAQSKAB6JWENi5LM';

type Answer = (reference: ContentReference, options: ResolveOptions) => unknown;
const port = (answer: Answer) => ({
  content: { resolve: async (...args: Parameters<Answer>) => answer(...args) as never },
});

async function ask(answer: Answer, reference: ContentReference, options?: ContentOptions) {
  const { adapter } = hooked({ a1: port(answer) });
  const { runtime } = await start({
    adapters: [adapter({ name: 'a', label: 'a1', token: 'hunter22' })],
  });
  return runtime.resolveContent(reference, options);
}

/** Resolves the forward `top`, and lists the forwards that the adapter was asked for. */
async function expand(forwards: (id: string) => unknown, options?: ContentOptions) {
  const asked: string[] = [];
  const answer: Answer = (reference) => {
    const id = reference.kind === 'forward' ? reference.forwardId : '';
    asked.push(id);
    return found(forwards(id));
  };
  return { ...Object(await ask(answer, forward('top'), options)), asked };
}

describe('results', () => {
  test('a message keeps its author as an actor, and gains no role', async () => {
    const message = { ref: quote.message, timestamp: 5, segments: [text('hi'), nested('f')] };
    const given = { ...message, role: 'system', actor: { id: '1', role: 'assistant' } };
    expect(await ask(() => found(given), quote)).toEqual({
      status: 'resolved',
      reference: quote,
      value: { ...message, actor: { id: '1' } },
    });
  });

  test("an adapter's own failure is passed on", async () => {
    const failure = { status: 'forbidden', code: 'not_a_member', message: 'Join first.' };
    expect(await ask(() => failure, quote)).toEqual(failure);
  });

  test.each([[undefined], [{ status: 'ok' }], [found(undefined)], [found([{ segments: [7] }])]])(
    'the answer %j is a failure, and not empty content',
    async (answer) => {
      const result = await ask(() => answer, forward('top'));
      expect(result).toEqual({ status: 'failed', code: 'unrecognised_response' });
    },
  );

  test('the runtime answers for endpoints that are unknown, unable or not active', async () => {
    const { adapters } = hooked({ a2: port(never) });
    const { runtime } = prepare({ adapters: adapters('a1') });
    const answer = async () => Object.values(await runtime.resolveContent(quote)).join(' ');
    expect(await answer()).toBe('failed endpoint_not_active');
    await runtime.start();
    expect(await answer()).toBe('unsupported content_resolution_unsupported');
    await runtime.reload({ adapters: [] });
    expect(await answer()).toBe('not_found endpoint_not_found');

    const down = hooked({
      a1: { ...port(never), start: () => Promise.reject(new Error('Down.')) },
    });
    const other = await start({ adapters: down.adapters('a1') });
    expect(await other.runtime.resolveContent(quote)).toMatchObject({
      code: 'endpoint_not_active',
    });
  });

  test('a bad reference or budget is refused by name', async () => {
    await expect(ask(never, { kind: 'forward' } as never)).rejects.toThrow('reference.forwardId');
    await expect(ask(never, quote, { maxChars: -1 })).rejects.toThrow('options.maxChars');
  });

  test('a message carries only references, and nothing is looked up until the turn asks', async () => {
    const seen: unknown[] = [];
    const adapter = defineAdapter({
      id: 'chat',
      capabilities: ['inbound'],
      create: ({ ingress }) => ({
        ...port(() => (seen.push('asked'), found([entry(text('inside'))]))),
        open: () =>
          void ingress.admit({ id: '1', text: '', conversation, segments: [nested('f')] }),
      }),
    });
    await start({
      adapters: [adapter({ name: 'a' })],
      async onMessage(message, turn) {
        seen.push(message.segments);
        seen.push(
          await turn.resolveContent({ ...forward('f'), conversation: message.conversation }),
        );
      },
    });
    await until(() => expect(seen).toHaveLength(3));
    expect(seen).toMatchObject([
      [{ data: { id: 'f' } }],
      'asked',
      { value: [entry(text('inside'))] },
    ]);
  });
});

describe('budgets', () => {
  test('a forward that fits is whole', async () => {
    const forwards = (id: string) => [entry(id === 'top' ? nested('in') : text('deep'))];
    const { value, truncated } = await expand(forwards, { maxEntries: 2, maxChars: 4 });
    expect([value, truncated]).toEqual([[entry(nested('in', [entry(text('deep'))]))], undefined]);
  });

  test('forwards deeper than two below stay references', async () => {
    const { value, truncated, asked } = await expand((id) => [entry(nested(`${id}.`))]);
    expect(value).toEqual([
      entry(nested('top.', [entry(nested('top..', [entry(nested('top...'))]))])),
    ]);
    expect([truncated, asked]).toEqual([true, ['top', 'top.', 'top..']]);
  });

  test('a forward that contains itself is not followed', async () => {
    const forwards = (id: string) => [entry(nested('top'), nested(id === 'top' ? 'in' : id))];
    const { value, truncated, asked } = await expand(forwards, { maxDepth: 32 });
    expect(value).toEqual([
      entry(nested('top'), nested('in', [entry(nested('top'), nested('in'))])),
    ]);
    expect([truncated, asked]).toEqual([true, ['top', 'in']]);
  });

  test('what an adapter expands by itself is held to the same limits', async () => {
    const entries: unknown[] = [];
    const data: Record<string, unknown> = {};
    data.self = data;
    entries.push(
      entry({ type: 'forward', data: { entries, content: 'inline' } }, { type: 'card', data }),
    );
    const { value, truncated } = await expand(() => entries, { maxDepth: 1 });
    expect(JSON.stringify(value).match(/"entries"|inline/g)).toEqual(['"entries"']);
    expect(truncated).toBe(true);
  });

  test('ten thousand entries become the first fifty', async () => {
    const many = Array.from({ length: 10_000 }, (_, n) => entry(text(`${n}`)));
    const { value, truncated } = await expand(() => many);
    expect([value, truncated]).toEqual([many.slice(0, 50), true]);
  });

  test('nested entries count, and lookups that find nothing are bounded too', async () => {
    const many = Array.from({ length: 10_000 }, (_, n) => nested(`${n}`));
    const forwards = (answer: unknown) => (id: string) =>
      id === 'top' ? [entry(...many)] : answer;
    const full = await expand(forwards([entry(text('a')), entry(text('b'))]), { maxEntries: 4 });
    expect(full.asked).toEqual(['top', '0', '1']);
    expect(full.value[0].segments[1]).toEqual(nested('1', [entry(text('a'))]));
    expect((await expand(forwards([]))).asked).toHaveLength(51);
  });

  test('text is cut from the end, and never within a character', async () => {
    const entries = [entry(text('abc')), entry(text('d😀e'), text('f')), entry(text('g'))];
    const { value, truncated } = await expand(() => entries, { maxChars: 5 });
    expect([value, truncated]).toEqual([[entry(text('abc')), entry(text('d'))], true]);
    const long = await expand(() => [entry(text('x'.repeat(1_000_000)))]);
    expect(long.value).toEqual([entry(text('x'.repeat(12_000)))]);
  });

  test('the text of a message is cut too', async () => {
    const message = { ref: quote.message, timestamp: 5, segments: [text('abcdef')] };
    expect(await ask(() => found(message), quote, { maxChars: 4 })).toMatchObject({
      value: { segments: [text('abcd')] },
      truncated: true,
    });
  });

  test('data that is not text is bounded too', async () => {
    const card = { type: 'card', data: { body: 'x'.repeat(100_000) } };
    const { value, truncated } = await expand(() => [entry(...Array(1000).fill(card))]);
    expect(JSON.stringify(value).length).toBeLessThan(1_000_000);
    expect(truncated).toBe(true);
  });
});

describe('credentials', () => {
  test.each([
    SIGNED,
    'https://user:CAQS@media.example/a',
    'https://media.example/a?X-Amz-Signature=CAQS',
    'https://media.example/a?x=1&amp;rkey=CAQS',
    'https://media.example/a#access_token=CAQS',
    'https://media.example/bothunter22/CAQS',
    `https://proxy.example/?to=${encodeURIComponent(SIGNED)}`,
  ])('%s appears nowhere', async (url) => {
    const segments = [
      { type: 'image', data: { file: 'a.png', url, sizes: [{ url }] } },
      { type: 'json', data: { data: JSON.stringify({ url }).replaceAll('/', '\\/') } },
      text(`see ${url} now`),
    ];
    const inside = await expand((id) => [id === 'top' ? entry(nested('in')) : entry(...segments)]);
    const [image, , line] = inside.value[0].segments[0].data.entries[0].segments;
    expect([image.data, line]).toEqual([
      { file: 'a.png', sizes: [{}] },
      text('see [address removed] now'),
    ]);

    const signed = { ...media, media: { kind: 'url', value: url } } as const;
    const results = [
      await ask(() => found(signed.media), media),
      await ask(() => found({ kind: 'base64', value: 'aGk=' }), signed),
      await ask(() => Promise.reject(new Error(`GET ${url} with hunter22`)), media),
      await ask(() => ({ status: 'failed', code: 'http', message: `GET ${url}` }), media),
    ];
    expect(results.map(({ status }) => status).join()).toBe('forbidden,resolved,failed,failed');
    expect(JSON.stringify([inside, results])).not.toMatch(/CAQS|hunter22/);
  });

  test('an ordinary address is left as it was written', async () => {
    const entries = [entry(text('https://news.example/a?id=7&author=ann, or mail a@b.example'))];
    expect((await expand(() => entries)).value).toEqual(entries);
  });

  test.each<[MediaRef['kind'], string, string]>([
    ['url', 'https://media.example/a.png?size=2', 'resolved'],
    ['url', 'javascript:alert(1)', 'failed'],
    ['base64', 'aGk=', 'resolved'],
    ['base64', 'not base64!!', 'failed'],
    ['path', '/var/media/a.png', 'resolved'],
    ['path', '/var/media/../../a.png', 'failed'],
    ['path', 'a.png', 'failed'],
    ['file', 'opaque', 'unsupported'],
  ])('media of kind %s, %s, is %s', async (kind, value, status) => {
    expect((await ask(() => found({ kind, value }), media)).status).toBe(status);
  });
});

describe('ending a lookup', () => {
  test('an abort settles it though the adapter takes no notice, and nothing more is asked', async () => {
    const controller = new AbortController();
    const late = latch<unknown>();
    const signals: AbortSignal[] = [];
    const answer: Answer = (_, { signal }) => (
      signals.push(signal),
      controller.abort(),
      late.opened
    );
    const options = { signal: controller.signal };
    expect(await ask(answer, forward('top'), options)).toEqual({
      status: 'expired',
      code: 'aborted',
    });
    late.open(found([entry(nested('in'))]));
    expect(await ask(answer, forward('top'), options)).toMatchObject({ status: 'expired' });
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  });

  test('an adapter that never answers fails it after a minute', async () => {
    const clock = createSteppingClock();
    const { runtime } = await start({
      adapters: hooked({ a1: port(never) }).adapters('a1'),
      clock,
    });
    const result = runtime.resolveContent(quote);
    await clock.advance(60_000);
    expect(await result).toMatchObject({ status: 'failed', code: 'timeout' });
  });

  test('it keeps a retired generation up until it ends, or until the deadline', async () => {
    const clock = createSteppingClock();
    const first = latch<unknown>();
    const answers = [first.opened, Promise.resolve(found([entry(text('old'))]))];
    const { adapters, calls } = hooked({ a1: port(() => answers.shift()), a2: port(never) });
    const { runtime } = await start({ adapters: adapters('a1', 'b1'), clock });
    const finishing = runtime.resolveContent(forward('top'));
    await runtime.reload({ adapters: adapters('a2') });
    await clock.advance(9000);
    expect(calls.at(-1)).toBe('open a2');
    first.open(found([entry(nested('in'))]));
    expect(await finishing).toMatchObject({ value: [entry(nested('in', [entry(text('old'))]))] });
    await until(() => expect(calls.slice(-4).join()).toBe('close b1,close a1,stop b1,stop a1'));

    const hanging = runtime.resolveContent(quote);
    await runtime.reload({ adapters: [] });
    await clock.advance(10_000);
    expect(await hanging).toEqual({ status: 'expired', code: 'generation_lease_expired' });
  });

  test("a turn's lookups go to its own generation, and expire with it", async () => {
    const reloaded = latch();
    const results: unknown[] = [];
    const says = (word: string) => port(() => found([entry(text(word))]));
    const { adapters, say, calls } = hooked({ a1: says('old'), a2: says('new') });
    let again!: () => Promise<unknown>;
    const { runtime } = await start({
      adapters: adapters('a1'),
      async onMessage(_, turn) {
        again = () => turn.resolveContent(forward('f'));
        await reloaded.opened;
        results.push(await again());
      },
    });
    await say('a1', 'hello');
    await until(() => expect(again).toBeDefined());
    await runtime.reload({ adapters: adapters('a2') });
    reloaded.open();
    await until(() => expect(calls).toContain('stop a1'));
    expect([...results, await again(), await runtime.resolveContent(forward('f'))]).toMatchObject([
      { value: [entry(text('old'))] },
      { status: 'expired', code: 'generation_lease_expired' },
      { value: [entry(text('new'))] },
    ]);
  });
});
