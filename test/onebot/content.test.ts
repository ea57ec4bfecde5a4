import { describe, expect, it } from 'vitest';
import { SELF, text, type Call } from '../support/onebot-server.ts';
import { RKEY_URL, startQq } from './harness.ts';

const endpoint = { id: 'onebot~default', adapter: 'onebot' };
const conversation = { endpoint, kind: 'group', id: '9' } as const;
const forwardOf = (forwardId: string) => ({ kind: 'forward', conversation, forwardId }) as const;
const fileOf = (value: string) =>
  ({ kind: 'media', conversation, media: { kind: 'file', value } }) as const;
const entry = (...message: object[]) => ({ user_id: 7, nickname: 'seven', message });
const forward = (id: string) => ({ type: 'forward', data: { id } });

describe.each([
  { napcat: true, format: 'array' },
  { napcat: false, format: 'array' },
  { napcat: false, format: 'string' },
] as const)('content from a server with %j', (flavour) => {
  it('gives a turn the message that it quotes', async () => {
    const results: unknown[] = [];
    const { server } = await startQq({
      server: flavour,
      async onMessage({ conversation, segments }, turn) {
        if (segments.length > 1) return;
        const message = { conversation, id: String(segments[0]!.data.id) };
        results.push(await turn.resolveContent({ kind: 'message', message }));
      },
    });
    const parts = [{ type: 'reply', data: { id: 400 } }, text('[CQ:face,id=1]')];
    const { message_id } = server.say(parts, { group_id: 9, time: 1700 });
    server.say([{ type: 'reply', data: { id: message_id } }], { group_id: 9 });
    await expect
      .poll(() => results)
      .toMatchObject([
        {
          status: 'resolved',
          value: {
            ref: { conversation, id: String(message_id) },
            actor: { id: '42', displayName: 'nick' },
            segments: [{ type: 'reply' }, text('[CQ:face,id=1]')],
            timestamp: 1_700_000,
            replyTo: { conversation, id: '400' },
          },
        },
      ]);
  });

  it('expands nested forwards, at one call each, down to the depth allowed', async () => {
    const { server, runtime } = await startQq({ server: flavour });
    for (const n of [0, 1, 2, 3])
      server.forwards.set(`f${n}`, [entry(text(`level ${n}`), forward(`f${n + 1}`))]);
    const result = await runtime.resolveContent(forwardOf('f0'));
    expect(result).toMatchObject({
      truncated: true,
      value: [{ actor: { id: '7', displayName: 'seven' } }],
    });
    expect(JSON.stringify(result).match(/level \d/g)).toEqual(['level 0', 'level 1', 'level 2']);
    expect(server.calls.slice(1).map(({ params }) => params)).toEqual([
      { id: 'f0' },
      { id: 'f1' },
      { id: 'f2' },
    ]);
  });

  it('does not follow a forward that contains itself', async () => {
    const { server, runtime } = await startQq({ server: flavour });
    server.forwards.set('loop', [entry(text('again'), forward('loop'))]);
    const result = await runtime.resolveContent(forwardOf('loop'), { maxDepth: 32 });
    expect(result).toMatchObject({ status: 'resolved', truncated: true });
    expect(Object(result).value[0].segments).toEqual([text('again'), forward('loop')]);
    expect(server.calls).toHaveLength(2);
  });

  it('cuts a forward of 10,000 entries to its first 50', async () => {
    const { server, runtime } = await startQq({ server: flavour });
    server.forwards.set(
      'long',
      Array.from({ length: 10_000 }, (_, n) => entry(text(`line ${n}`))),
    );
    expect(await runtime.resolveContent(forwardOf('long'))).toMatchObject({
      truncated: true,
      value: Array.from({ length: 50 }, (_, n) => ({ segments: [text(`line ${n}`)] })),
    });
  });
});

describe('content', () => {
  it('uses an inner forward that came inline, and entries that say "content"', async () => {
    const { server, runtime } = await startQq();
    const inner = {
      type: 'forward',
      data: { id: 'inner', content: [{ sender: { user_id: 8 }, message: [text('deep')] }] },
    };
    server.override.get_forward_msg = (call) =>
      call.answer({ messages: [{ sender: { user_id: 7 }, time: 1700, content: [inner] }] });
    const entries = [{ actor: { id: '8' }, segments: [text('deep')] }];
    expect(await runtime.resolveContent(forwardOf('outer'))).toMatchObject({
      value: [
        {
          actor: { id: '7' },
          timestamp: 1_700_000,
          segments: [{ data: { id: 'inner', entries } }],
        },
      ],
    });
    expect(server.calls).toHaveLength(2);
  });

  it('turns an image whose address has a credential into its bytes', async () => {
    const results: unknown[] = [];
    const { server } = await startQq({
      async onMessage({ conversation, segments }, turn) {
        results.push(
          await turn.resolveContent({
            kind: 'media',
            conversation,
            media: segments[0]!.data.media as never,
          }),
        );
      },
    });
    server.images.set('a.png', { url: RKEY_URL, base64: 'aGk=' });
    server.say([{ type: 'image', data: { file: 'a.png', url: RKEY_URL } }]);
    await expect.poll(() => results).toMatchObject([{ value: { kind: 'base64', value: 'aGk=' } }]);
    expect(JSON.stringify(results)).not.toContain('CAQSecret');
  });

  it.each([
    [
      { url: 'https://media.example/a.png' },
      { value: { kind: 'url', value: 'https://media.example/a.png' } },
    ],
    [{}, { status: 'unsupported' }],
    [{ url: '/data/image/a.png' }, { status: 'unsupported' }],
    [{ url: RKEY_URL }, { status: 'unsupported' }],
    [{ base64: 'not base64' }, { status: 'unsupported' }],
  ])('resolves an image with a server path and %j to %j', async (image, expected) => {
    const { server, runtime } = await startQq();
    server.images.set('a.png', image);
    const result = await runtime.resolveContent(fileOf('a.png'));
    expect(result).toMatchObject(expected);
    expect(JSON.stringify(result)).not.toMatch(/CAQSecret|\/data\//);
  });

  it("names the setting with which NapCat would give an image's bytes", async () => {
    const { server, runtime } = await startQq();
    server.images.set('a.png', { url: RKEY_URL });
    expect(await runtime.resolveContent(fileOf('a.png'))).toMatchObject({
      message: expect.stringContaining('enableLocalFile2Url'),
    });
  });

  it('does not ask for bytes that would not fit in a frame', async () => {
    const { server, runtime, hear } = await startQq();
    server.images.set('a.mp4', { url: RKEY_URL, base64: 'A'.repeat(2 ** 24) });
    server.say([{ type: 'video', data: { file: 'a.mp4', url: RKEY_URL, file_size: '12582912' } }]);
    const media = (await hear()).segments[0]!.data.media as never;
    expect(await runtime.resolveContent({ kind: 'media', conversation, media })).toMatchObject({
      code: 'file_too_large',
    });
  });

  it('keeps a credential out of a forward and a quote, even before the runtime sees them', async () => {
    const { server, endpoint } = await startQq();
    const image = { type: 'image', data: { file: 'a.png', url: RKEY_URL } };
    server.forwards.set('f', [entry(image)]);
    const id = String(server.say([image], { group_id: 9 }).message_id);
    const options = {
      signal: new AbortController().signal,
      maxDepth: 2,
      maxEntries: 9,
      maxChars: 9,
    };
    for (const reference of [
      forwardOf('f'),
      { kind: 'message', message: { conversation, id } } as const,
    ]) {
      const result = JSON.stringify(await endpoint.content!.resolve(reference, options));
      expect(result).toContain('a.png');
      expect(result).not.toContain('CAQSecret');
    }
  });

  it.each([
    ['group', '9', { group_id: 10 }, 'not_found'],
    ['group', '9', {}, 'not_found'],
    ['private', '42', { user_id: 43 }, 'not_found'],
    ['private', '42', { user_id: SELF }, 'resolved'],
  ] as const)(
    'asked in %s %s for a message of %j, answers %s',
    async (kind, id, fields, status) => {
      const { server, runtime } = await startQq();
      const message = {
        conversation: { endpoint, kind, id },
        id: String(server.say('private words', fields).message_id),
      };
      expect(await runtime.resolveContent({ kind: 'message', message })).toMatchObject({ status });
    },
  );

  it.each([
    ['not_found', (call: Call) => call.perform()],
    [
      'unsupported',
      (call: Call) =>
        call.answer(null, { status: 'failed', retcode: 1404, message: 'API not found' }),
    ],
    [
      'failed',
      (call: Call) => call.answer(null, { status: 'failed', retcode: 1200, message: RKEY_URL }),
    ],
    ['failed', (call: Call) => call.answer(null)],
    ['failed', (call: Call) => call.answer({ messages: [] })],
    ['failed', (call: Call) => call.answer({ messages: [{ words: 'odd' }] })],
  ])('answers %s, and invents nothing (%#)', async (status, answer) => {
    const { server, runtime } = await startQq();
    Object.assign(server.override, { get_msg: answer, get_forward_msg: answer, get_image: answer });
    const quote = { kind: 'message', message: { conversation, id: '1' } } as const;
    for (const reference of [quote, forwardOf('f'), fileOf('a.png')]) {
      const result = await runtime.resolveContent(reference);
      expect(result).toMatchObject({ status });
      expect(JSON.stringify(result)).not.toMatch(/CAQSecret|value/);
    }
  });

  it('ends a lookup that is aborted while the server is silent', async () => {
    const { server, runtime } = await startQq();
    const controller = new AbortController();
    server.override.get_forward_msg = () => controller.abort();
    const result = await runtime.resolveContent(forwardOf('f'), { signal: controller.signal });
    expect(result).toMatchObject({ status: 'expired' });
  });
});
