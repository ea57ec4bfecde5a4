import { createLivePreview, PlatformMessageRejectedError } from 'hawser/channels';
import { resolveChannelDraftStreamingChunking } from 'hawser/channels';
import { describe, expect, test } from 'vitest';
import { gate, startSender, stepUntil } from './harness.ts';

const refusal = new PlatformMessageRejectedError('No.', { retryable: false });
const failing = (errors) => (call, perform) =>
  errors[call.verb] ? Promise.reject(errors[call.verb]) : perform();

async function startPreview(options?, params?) {
  const made = await startSender(options);
  const preview = createLivePreview({ ...made.account, to: 'room', ...params });
  return {
    ...made,
    preview,
    update: async (...texts) => {
      for (const text of texts) preview.update(text);
      await made.clock.advance(0);
    },
    deliver: (text, options?) => stepUntil(made.clock, preview.deliver({ text }, options)),
  };
}

describe('the size of draft chunks', () => {
  const chunk = (chunk, more?) => ({ streaming: { preview: { chunk } }, ...more });
  test.each([
    [{}, undefined, [200, 800, 'paragraph']],
    [
      chunk({ minChars: 9.9, maxChars: 20.9, breakPreference: 'sentence' }),
      undefined,
      [9, 20, 'sentence'],
    ],
    [
      chunk({ minChars: 5 }, { accounts: { a: chunk({ breakPreference: 'newline' }) } }),
      undefined,
      [200, 800, 'newline'],
    ],
    [
      chunk({ minChars: -1, maxChars: 0.5, breakPreference: 'word' }),
      undefined,
      [1, 1, 'paragraph'],
    ],
    [chunk({ maxChars: 9000 }), undefined, [200, 4000, 'paragraph']],
    [{}, 300, [200, 300, 'paragraph']],
    [{ textChunkLimit: 500 }, 300, [200, 500, 'paragraph']],
    [{ textChunkLimit: 500, accounts: { a: { textChunkLimit: 50 } } }, 300, [50, 50, 'paragraph']],
  ])(
    'for %j and a fallback of %s is %j',
    (chat, fallbackLimit, [minChars, maxChars, breakPreference]) => {
      expect(
        resolveChannelDraftStreamingChunking({ channels: { chat } }, 'chat', 'a', {
          fallbackLimit,
        }),
      ).toEqual({ minChars, maxChars, breakPreference });
    },
  );
});

describe('a draft', () => {
  test("waits for its turn in the destination's order", async () => {
    let isBusy = true;
    const busy = new PlatformMessageRejectedError('Busy.', { retryable: true });
    const { send, update, clock, shown } = await startPreview({
      answer: (call, perform) =>
        isBusy && call.text === 'first' ? Promise.reject(busy) : perform(),
    });
    await send('first');
    await update('draft');
    isBusy = false;
    await clock.advance(1000);
    expect(shown()).toEqual(['first', 'draft']);
  });

  test('is updated at the throttle with the newest text, which is never blank and never stored', async () => {
    const { preview, update, clock, trace, store } = await startPreview();
    await update(' ');
    expect(preview.state).toBe('idle');
    await update('a');
    store.calls.length = 0;
    await update('ab', 'abc', '\n');
    await clock.advance(999);
    expect([preview.state, trace()]).toEqual(['previewing', ['text a']]);
    await clock.advance(1);
    await update('abc');
    await clock.advance(2000);
    expect([trace(), store.calls]).toEqual([['text a', 'edit abc'], []]);
  });

  test('is updated at once by a flush, and a failed update goes on waiting', async () => {
    const errors = { edit: new Error('Reset.') };
    const { preview, update, clock, trace, shown } = await startPreview({
      answer: failing(errors),
    });
    await update('a', 'ab');
    const before = clock.now();
    await stepUntil(clock, preview.flush());
    expect([trace(), clock.now()]).toEqual([['text a', 'edit ab'], before]);
    delete errors.edit;
    await clock.advance(1000);
    expect(shown()).toEqual(['ab']);
  });

  test('has one update in flight, which lands before the final text', async () => {
    const slow = gate();
    const { preview, update, clock, trace, shown } = await startPreview({
      answer: (call, perform) => (call.text === 'ab' ? slow.opened.then(perform) : perform()),
    });
    await update('a', 'ab');
    await clock.advance(1000);
    await update('abc');
    const delivered = preview.deliver({ text: 'final' });
    await clock.advance(5000);
    expect(trace()).toEqual(['text a', 'edit ab']);
    slow.open();
    await stepUntil(clock, delivered);
    await update('late');
    await clock.advance(5000);
    expect([trace().slice(2), shown()]).toEqual([['edit abc', 'edit final'], ['final']]);
  });

  test('is taken over by a rerun with the same id, which repeats no final text', async () => {
    const { account, update, preview, clock, shown, trace } = await startPreview({}, { id: 'r' });
    await update('first run');
    preview.cancel();
    expect(preview.state).toBe('cancelled');
    for (const text of ['second', 'third']) {
      const rerun = createLivePreview({ ...account, to: 'room', id: 'r' });
      rerun.update(`${text} run`);
      await stepUntil(clock, rerun.deliver({ text }));
    }
    expect(shown()).toEqual(['second']);
    expect(trace().at(-1)).toBe('edit second');
  });

  test('shows only what one message holds, however much space comes first', async () => {
    const { update, deliver, shown } = await startPreview({
      adapter: { limits: { text: { max: 4, unit: 'utf16' } } },
    });
    await update(`${' '.repeat(20)}one two six`);
    expect(shown()).toEqual(['one ']);
    expect((await deliver('one two six')).kind).toBe('preview-finalized');
    expect(shown()).toEqual(['one ', 'two ', 'six']);
  });
});

describe('the final text', () => {
  test("replaces the draft, under the draft's id; other payloads are sent normally", async () => {
    const { preview, update, deliver, shown } = await startPreview();
    await update('a');
    expect((await deliver('aside', { final: false })).kind).toBe('normal-delivered');
    expect(await deliver('final')).toMatchObject({
      kind: 'preview-finalized',
      receipt: { platformMessageIds: ['p1'] },
    });
    expect((await deliver('more')).kind).toBe('normal-delivered');
    expect([preview.state, shown()]).toEqual(['finalized', ['final', 'aside', 'more']]);
  });

  const retaining = {
    live: {
      capabilities: { draftPreview: true },
      finalizer: { capabilities: { retainOnAmbiguousFailure: true } },
    },
  };
  test.each([
    ['refused', { edit: refusal }, retaining, 'normal-delivered', ['text z', 'delete p1']],
    ['in doubt', { edit: new Error('Reset.') }, {}, 'normal-delivered', ['text z', 'delete p1']],
    ['in doubt and retained', { edit: new Error('Reset.') }, retaining, 'preview-retained', []],
    ['refused, as is the send', { edit: refusal, text: refusal }, {}, 'normal-skipped', ['text z']],
  ])('falls back when its edit is %s', async (_, later, adapter, kind, calls) => {
    const errors = {};
    const { update, deliver, trace } = await startPreview({ answer: failing(errors), adapter });
    await update('a');
    Object.assign(errors, later);
    expect((await deliver('z')).kind).toBe(kind);
    expect(trace()).toEqual(['text a', 'edit z', ...calls]);
  });

  test('is finalizing, and takes no update, until its edit has landed', async () => {
    const slow = gate();
    const { preview, update, clock, trace } = await startPreview({
      answer: (call, perform) => (call.text === 'z' ? slow.opened.then(perform) : perform()),
    });
    await update('a');
    const delivered = preview.deliver({ text: 'z' });
    await clock.advance(0);
    await update('late');
    await clock.advance(5000);
    expect(preview.state).toBe('finalizing');
    slow.open();
    await delivered;
    expect([preview.state, trace()]).toEqual(['finalized', ['text a', 'edit z']]);
  });

  test('leaves the draft alone when the adapter skips the normal send', async () => {
    const { update, deliver, shown } = await startPreview({
      answer(call, perform) {
        if (call.verb === 'edit') throw refusal;
        return call.text === 'z' ? { outcome: 'not_sent' } : perform();
      },
    });
    await update('a');
    expect([(await deliver('z')).kind, shown()]).toEqual(['normal-skipped', ['a']]);
  });

  test('is sent normally when it has an attachment, and then the draft goes', async () => {
    const { preview, update, clock, trace } = await startPreview();
    await update('a');
    await stepUntil(clock, preview.deliver({ text: 'z', mediaUrls: ['u'] }));
    expect(trace()).toEqual(['text a', 'media z', 'delete p1']);
  });

  test('is all that shows while a modifying hook is registered', async () => {
    const { hooks, update, deliver, trace } = await startPreview();
    hooks.on('message_sending', () => ({ content: 'filtered' }));
    await update('secret');
    expect([(await deliver('secret')).kind, trace()]).toEqual([
      'normal-delivered',
      ['text filtered'],
    ]);
  });

  test('is stored at once during a rate limit, and lands after the whole wait', async () => {
    const limit = new PlatformMessageRejectedError('Slow.', {
      retryable: true,
      retryAfterMs: 60_000,
    });
    const errors = { edit: limit };
    const { preview, update, clock, trace, outbox } = await startPreview(
      { answer: failing(errors), sending: { maxAttempts: 1 } },
      { id: 'r' },
    );
    await update('a', 'ab');
    await clock.advance(1000);
    delete errors.edit;
    void preview.deliver({ text: 'final' });
    await clock.advance(59_999);
    expect([trace().length, (await outbox.find({ id: 'r' }))?.payload]).toEqual([
      2,
      expect.stringContaining('final'),
    ]);
    await clock.advance(5000);
    expect(trace()).toEqual(['text a', 'edit ab', 'edit final']);
  });
});

test('sends and edits share one pace', async () => {
  const times = [];
  const { update, clock, send, deliver, shown } = await startPreview({
    answer: (_, perform) => (times.push(clock.now()), perform()),
    adapter: { limits: { pace: { perDestinationMs: 3000 } } },
  });
  await update('a', 'ab');
  await clock.advance(3000);
  await send('other');
  await deliver('final');
  expect(shown()).toEqual(['final', 'other']);
  expect(times.map((at) => at - times[0])).toEqual([0, 3000, 6000, 9000]);
});

test('a final text that never had a draft spends no turn of the pace on one', async () => {
  const { clock, deliver, trace } = await startPreview({
    adapter: { limits: { pace: { perDestinationMs: 3000 } } },
  });
  const before = clock.now();
  await deliver('final');
  expect([trace(), clock.now() - before]).toEqual([['text final'], 0]);
});
