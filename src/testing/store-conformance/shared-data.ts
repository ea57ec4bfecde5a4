/** How shared data is written, versioned and listed. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import type { SharedQuery } from '../../core/effects.ts';
import type { Store } from '../../core/store.ts';
import { Probe, type Checks } from './probe.ts';

function write(probe: Probe, value: string | null, ...keys: string[]): Promise<void> {
  const writes = keys.map((key) => ({ key, value }));
  return probe.commit(randomUUID(), { shared: { reads: [], writes } });
}

async function keysOf(store: Store, query: SharedQuery): Promise<string[]> {
  return (await store.readShared(query)).map(({ key }) => key);
}

export const sharedDataChecks: Checks = {
  async 'shared data is common to all accounts, survives a restart, and keeps its text'(
    probe,
    subject,
  ) {
    assert.deepEqual(await subject.store.readShared({ key: 'k' }), []);
    const text = `{"z": 1.0, "a": ${JSON.stringify('\0\ud800😀')}}`;
    await write(probe, text, 'k', 'k2', 'k3');
    await write(new Probe(subject.store, 'b'), 'null', 'k2');
    await write(probe, null, 'k3', 'absent');
    const store = await subject.restart();
    const entries = await store.readShared({ prefix: '', limit: 9 });
    assert.deepEqual(
      entries.map(({ key, value }) => [key, value]),
      [
        ['k', text],
        ['k2', 'null'],
      ],
    );
    assert.deepEqual(await store.readShared({ key: 'k' }), [entries[0]]);
  },

  async 'a key never has the same version twice, even after a deletion and a restart'(_, subject) {
    let { store } = subject;
    const versions = new Set<number>();
    for (let round = 0; round < 2; round++) {
      for (const value of ['1', '1', null, '1', null]) {
        await write(new Probe(store), value, 'k');
        for (const { version } of await store.readShared({ key: 'k' })) versions.add(version);
      }
      store = await subject.restart();
    }
    assert.equal([...versions].filter((version) => version > 0).length, 6);
  },

  async 'shared keys are listed in order of their UTF-8 bytes, by page and from either end'(
    probe,
    { store },
  ) {
    const ends = [
      '',
      ' ',
      '10',
      '9',
      'B',
      '\\',
      'a',
      'é',
      '\uffff',
      '😀',
      '\u{10ffff}',
      '\u{10ffff}z',
    ];
    const keys = ends.map((end) => `k/${end}`);
    await write(probe, '1', 'k', 'k.', 'k0', ...keys.toReversed());
    for (const reverse of [false, true]) {
      const ordered = reverse ? keys.toReversed() : keys;
      for (let start = 0; start <= keys.length; start += 3) {
        const page = await keysOf(store, {
          prefix: 'k/',
          limit: 3,
          reverse,
          after: ordered[start - 1],
        });
        assert.deepEqual(page, ordered.slice(start, start + 3));
      }
    }
  },

  async 'a prefix of shared keys is plain text, whatever it holds'(probe, { store }) {
    const long = 'x'.repeat(1022);
    const prefixes = [
      '%',
      '_',
      '*',
      '[a]',
      '\\',
      "'",
      'a',
      'A',
      '\ud7ff',
      '\ue000',
      '\uffff',
      '\u{10ffff}',
      `${long}a`,
      `${long}b`,
    ];
    await write(probe, '1', ...prefixes.map((prefix) => `${prefix}1`));
    for (const prefix of prefixes)
      assert.deepEqual(await keysOf(store, { prefix, limit: 9 }), [`${prefix}1`]);
  },
};
