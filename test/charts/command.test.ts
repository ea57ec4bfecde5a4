import { readFileSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { root, startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const machine = (id) =>
  `createMachine({ id: '${id}', initial: 'shut', states: { shut: { on: { push: 'open' } }, open: {} } })`;
const imports = "import { createMachine } from 'xstate';";

const files = {
  'door.ts': `${imports} export const size: number = 1; export const door = ${machine('door')};`,
  'two.mjs': `${imports} export const door = ${machine('door')}, gate = ${machine('gate')};`,
  'old.cjs': `const { createMachine } = require('xstate'); module.exports = { door: ${machine('door')} };`,
  'busy.mjs': `${imports} console.log('hello'); setInterval(() => {}, 1000); export default ${machine('door')};`,
  'none.mjs': 'export default { states: {} };',
};

async function chart(...args) {
  const cwd = tempFolder(files);
  symlinkSync(`${root}node_modules`, `${cwd}/node_modules`, 'junction');
  return { cwd, ...(await startHawser(['chart', ...args], { cwd }).exited) };
}

describe('hawser chart', () => {
  test.each([
    [['door.ts'], /^<svg.*data-state="door.open".*<\/svg>\n$/s],
    [['two.mjs', '--export', 'gate', '--format', 'stately'], /createMachine\(.*id: "gate"/s],
    [['old.cjs', '--format', 'mermaid'], /^stateDiagram-v2.*: push/s],
  ])('prints the chart for %j', async (args, expected) => {
    expect(await chart(...args)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(expected),
    });
  });

  test('prints the chart alone and ends, though the module logs and leaves a timer', async () => {
    const { code, stdout, stderr } = await chart('busy.mjs', '--format', 'json');
    expect(createMachine(JSON.parse(stdout)).events).toEqual(['push']);
    expect({ code, stderr }).toEqual({ code: 0, stderr: 'hello\n' });
  });

  test('writes a file in the format that its name implies', async () => {
    const { cwd, stdout } = await chart('door.ts', '--out', 'new/door.json');
    expect(JSON.parse(readFileSync(`${cwd}/new/door.json`, 'utf8')).id).toBe('door');
    expect(stdout).toBe('');
  });

  test.each([
    [['two.mjs'], 'Add --export with one of: door, gate.'],
    [['two.mjs', '--export', 'gat'], 'Did you mean "gate"?'],
    [['none.mjs'], 'exports no XState 5 machine'],
    [['door.ts', '--format', 'png'], 'svg, stately, json, mermaid'],
    [['door.ts', '--depth', '0'], 'must be a whole number above zero'],
    [['door.ts', '--hide', 'open', '--format', 'json'], '--hide is for diagrams'],
    [['door.ts', '--out', 'door.png'], 'Add --format'],
    [['door.ts', '--out', './door.ts'], 'would overwrite door.ts'],
    [['door.ts', '--out', 'none.mjs/door.svg'], 'Give --out a file that you can write'],
  ])('explains what is wrong with %j', async (args, advice) => {
    expect(await chart(...args)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(advice),
    });
  });
});
