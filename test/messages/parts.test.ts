import { describe, expect, it } from 'vitest';
import { partsOf, partsOfQuestion } from '../../src/messages/parts.ts';

const call = () => Promise.reject(new Error('Nothing is sent here.'));
const send = { text: call, media: call, payload: call, poll: call };
const limits = { maxAttachments: 2, goesAlone: (url: string) => url.endsWith('.pdf') };
const divide = (payload) => partsOf(payload, { id: 'chat', send, limits });

describe('dividing a payload into calls', () => {
  const channelData = { buttons: [] };

  it('keeps the leading attachments with the text, and sends the rest in order', () => {
    const mediaUrls = ['a', 'b', 'c', 'd.pdf', 'e', 'f', 'g'];
    const more = (...urls) => ({
      kind: 'payload',
      text: '',
      payload: { text: '', mediaUrls: urls },
    });
    expect(divide({ text: 'Look', mediaUrls, channelData })).toEqual([
      {
        kind: 'payload',
        text: 'Look',
        payload: { text: 'Look', mediaUrls: ['a', 'b'], channelData },
      },
      more('c'),
      { kind: 'media', text: '', mediaUrl: 'd.pdf' },
      more('e', 'f'),
      more('g'),
    ]);
  });

  it.each([undefined, channelData])(
    'gives no caption to a file that goes alone, with %j',
    (data) => {
      expect(divide({ text: 'Look', mediaUrls: ['a.pdf'], channelData: data })).toMatchObject([
        { kind: data ? 'payload' : 'text', text: 'Look' },
        { kind: 'media', text: '', mediaUrl: 'a.pdf' },
      ]);
    },
  );

  it("sends a poll's attachments after it", () => {
    expect(divide({ text: 'Which?', poll: {}, mediaUrls: ['a'] })).toEqual([
      { kind: 'poll', text: 'Which?', poll: {} },
      { kind: 'media', text: '', mediaUrl: 'a' },
    ]);
  });
});

describe('dividing a question', () => {
  const channelData = { buttons: [[{ label: 'Yes', value: 'yes' }]] };
  const mediaUrls = ['a', 'b', 'c'];
  const outline = (payload) =>
    partsOfQuestion(payload, { id: 'chat', send, limits }).map(
      (part) => part.mediaUrl ?? [part.text, part.payload.mediaUrls, part.payload.channelData],
    );

  it('sends its attachments ahead of its buttons', () => {
    expect(outline({ text: 'Sure?', mediaUrls, channelData })).toEqual([
      'a',
      'b',
      'c',
      ['Sure?', [], channelData],
    ]);
  });

  it('puts the buttons under the last attachment if there is no text', () => {
    expect(outline({ mediaUrls, channelData })).toEqual(['a', 'b', ['', ['c'], channelData]]);
  });
});
