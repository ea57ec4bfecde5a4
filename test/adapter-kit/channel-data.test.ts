import { expect, it } from 'vitest';
import { readChannelData } from '../../src/adapter-kit/channel-data.ts';

it.each([
  ['button', 'buttons'],
  ['Buttons', 'buttons'],
  ['buttosn', 'buttons'],
  ['mention', 'mentions'],
  ['ephemral', 'ephemeral'],
])('refuses the key %s for good, and suggests %s', (key, meant) => {
  expect(() => readChannelData({ [key]: [] })).toThrow(
    expect.objectContaining({ retryable: false, message: expect.stringContaining(`"${meant}"?`) }),
  );
});

it('keeps the keys that are meant for other platforms', () => {
  const data = { parseMode: 'HTML', segments: [], body: 1, sections: [], options: {} };
  expect(readChannelData(data)).toEqual(data);
});

it('refuses an ephemeral message for good, unless the adapter honours the key', () => {
  expect(() => readChannelData({ ephemeral: 'U1' }, 'parseMode')).toThrow(
    expect.objectContaining({ retryable: false, message: expect.stringContaining('turn.sendTo') }),
  );
  expect(readChannelData({ ephemeral: 'U1' }, 'ephemeral')).toEqual({ ephemeral: 'U1' });
  expect(readChannelData({ ephemeral: false })).toEqual({ ephemeral: false });
});
