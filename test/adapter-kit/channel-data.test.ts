import { expect, it } from 'vitest';
import { readChannelData } from '../../src/adapter-kit/channel-data.ts';

it.each([
  ['button', 'buttons'],
  ['Buttons', 'buttons'],
  ['buttosn', 'buttons'],
  ['mention', 'mentions'],
])('refuses the key %s for good, and suggests %s', (key, meant) => {
  expect(() => readChannelData({ [key]: [] })).toThrow(
    expect.objectContaining({ retryable: false, message: expect.stringContaining(`"${meant}"?`) }),
  );
});

it('keeps the keys that are meant for other platforms', () => {
  const data = { parseMode: 'HTML', segments: [], body: 1, sections: [], options: {} };
  expect(readChannelData(data)).toEqual(data);
});
