import { expect, test } from 'vitest';
import { change, hear, playWritten, reply, say, wait } from './written.ts';

const steps = [
  hear('command', [reply(2, 0), change('edit')]),
  wait(3000),
  hear('reaction', [change('react'), change('delete')]),
];

test.each(['crashBefore', 'crashAfter'] as const)('%s each commit in turn', async (type) => {
  let after = 0;
  for (; ; after++) {
    const world = await playWritten(steps, { commits: [{ type, after, downMs: 100 }] });
    expect(world.violation, world.trace.join('\n')).toBeUndefined();
    expect([...world.reached]).toEqual(
      expect.arrayContaining(['file sent', 'edit of several parts', 'delete of several parts']),
    );
    if (!world.reached.has(`commits.${type}`)) break;
  }
  expect(after).toBeGreaterThan(12);
});

test('a turn that forgets does not change an older message, while a newer one waits', async () => {
  const { violation, trace } = await playWritten(
    [say(reply()), say(reply()), say(change('delete'), { type: 'forget' })],
    { calls: [{ type: 'ok' }, { type: 'rateLimit', ms: 1000, scope: 'destination' }] },
  );
  expect(violation, trace.join('\n')).toBeUndefined();
});

test('an edit that is answered after its timeout deletes nothing then', async () => {
  const { violation, trace } = await playWritten([say(reply(2), change('edit'))], {
    actions: [{ type: 'lateAnswer', ms: 5000 }],
  });
  expect(violation, trace.join('\n')).toBeUndefined();
});

test.each(['edit', 'delete', 'react'] as const)(
  'a name covers the file that a retry of its send has posted, after a retried %s',
  async (type) => {
    const { violation, trace } = await playWritten(
      [say(reply(2, 0), change(type)), wait(3000), { type: 'retry' }, say(change('delete'))],
      {
        calls: [{ type: 'ok' }, { type: 'ok' }, { type: 'refused' }],
        actions: [{ type: 'refused' }],
      },
    );
    expect(violation, trace.join('\n')).toBeUndefined();
    expect(trace.join('\n')).toContain('delete p2 in a/x: ok');
  },
);

test('a superseded edit stays so, when a newer send has taken its name', async () => {
  const { violation, trace } = await playWritten([
    say(change('edit'), reply(), change('delete')),
    { type: 'retry' },
    say(reply()),
    { type: 'retry' },
  ]);
  expect(violation, trace.join('\n')).toBeUndefined();
  expect(trace.filter((line) => line.endsWith('set aside: superseded'))).toHaveLength(2);
});
