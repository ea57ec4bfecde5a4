import { expect, it } from 'vitest';
import { chooseReading, type Naming } from '../../src/cli/operate/naming.ts';
import { laneOf } from '../../src/core/lanes.ts';

const PLATFORMS = {
  channels: {},
  telling: { kindOf: () => 'private' as const },
  silent: { kindOf: () => undefined },
};

type Case = [name: string, Naming, keyof typeof PLATFORMS, stored: string[], expected: string];

async function choose(...[name, naming, platform, stored]: Case) {
  const has = async (lane: string) => stored.includes(lane);
  return laneOf(await chooseReading(name, naming, PLATFORMS[platform], has));
}

it.each<Case>([
  ['help', {}, 'channels', [], 'help'],
  ['42', {}, 'telling', [], 'private:42'],
  ['42', {}, 'silent', ['42'], '42'],
  ['private:42', {}, 'silent', ['group:42'], 'private:42'],
  ['42', { kind: 'group' }, 'telling', ['private:42'], 'group:42'],
  ['group:42', { thread: '7' }, 'silent', [], 'group:42/7'],
  ['general/7', {}, 'channels', ['general', 'general/7'], 'general/7'],
  ['owner/repo', {}, 'channels', ['owner', 'owner%2Frepo'], 'owner%2Frepo'],
  ['owner%2Frepo', {}, 'channels', ['owner%2Frepo'], 'owner%2Frepo'],
  ['user:42', {}, 'channels', [], 'user%3A42'],
  ['general/', {}, 'channels', ['general'], 'general%2F'],
  ['private:42', { kind: 'channel' }, 'channels', ['private:42'], 'private%3A42'],
])('takes %s with %j, on a platform of the sort "%s" that stores %j, for %s', async (...given) => {
  expect(await choose(...given)).toBe(given[4]);
});

it.each<Case>([
  ['42', {}, 'silent', [], '42 --kind private'],
  ['42', {}, 'silent', ['group:42'], '42 --kind group'],
  ['42', {}, 'channels', ['private:42'], '42 --kind private'],
  ['42', {}, 'telling', ['private:42', 'group:42'], '42 --kind group'],
  ['a/b', {}, 'channels', [], 'a --kind channel --thread b'],
  ['a/b', {}, 'channels', ['a/b', 'a%2Fb'], 'a/b --kind channel'],
  ['private:42', {}, 'channels', ['private%3A42'], 'private:42 --kind channel'],
  ["it's", {}, 'silent', [], `'it'\\''s' --kind group`],
])(
  'refuses %s with %j, on a platform of the sort "%s" that stores %j, and offers %s',
  async (...given) => {
    await expect(choose(...given)).rejects.toThrow(given[4]);
  },
);
