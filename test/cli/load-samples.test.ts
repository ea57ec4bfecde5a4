import { describe, expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { loadSamples } from '../../src/cli/load-samples.ts';
import { tempFolder } from '../support/folder.ts';

const lock = createMachine({ id: 'lock', on: { PIN: {}, RESET: {} } });
const pin = (value: unknown) => ({ events: { PIN: [{ pin: value }] } });

function load(name: string, content: string | Buffer) {
  return loadSamples(`${tempFolder({ [name]: content })}/${name}`, lock);
}

describe('samples', () => {
  test.each([
    ['s.yaml', '\uFEFFevents:\r\n  PIN:\r\n    - pin: 1\r\n', pin(1)],
    ['s.json', '{\n\t// right\n\t"events": { "PIN": [{ "pin": 1, },], },\n}', pin(1)],
    ['s.yaml', 'x-pin: &pin { pin: 1 }\nevents: { PIN: [{ <<: *pin }] }', pin(1)],
    ['s.yaml', 'events: { PIN: [{ pin: "${HOME}" }] }', pin('${HOME}')],
    ['s.yaml', 'events: { PIN: [{ pin: 2024-02-01 }] }', pin('2024-02-01')],
    ['s.yaml', 'events: { PIN: [{ pin: "0123" }] }', pin('0123')],
    ['s.yaml', 'events: { PIN: [{ pin: 0.50 }] }', pin(0.5)],
    ['s.json', '', {}],
    ['s.yaml', '# none yet\n', {}],
    ['s.yaml', 'input:\nevents:\n  # PIN: []\n', {}],
    ['s.yaml', 'input: null\nevents:\n  PIN:\n', { input: null, events: {} }],
  ])('are read from %s: %j', async (name, content, samples) => {
    expect(await load(name, content)).toEqual({ samples, exportName: undefined });
  });

  test.each([
    ['export default { limit: 5 as number };', 'default'],
    ['export const limit: number = 5;', '*'],
  ])('are imported from a module: %s', async (source, exportName) => {
    expect(await load('s.ts', source)).toEqual({ samples: { limit: 5 }, exportName });
  });

  test.each([
    ['events:\n  PIN:\n    - pin: 0123', /s.yaml:3: .*Write "0123" for text, or 123 for a number/],
    ['input:\n  card: 41111111111111111111', /s.yaml:2: input.card: .*too long/],
    ['input: !!timestamp 2024-02-01', /s.yaml:1: input: is not plain data/],
    ['input: { name: "NaN", max: NaN }', /input.max: NaN would be read as text/],
    ['input: &self [*self]', /contains itself/],
    ['input: 1\nevnts: {}', /s.yaml:2: .*Did you mean "events"/],
    ['events:\n  RESET: [{}]\n  PINN: [{}]', /s.yaml:3: .*Did you mean "PIN"/],
    ['events:\n  PIN: []\n  PIN: []', /s.yaml:3: this key appears twice/],
    ['events:\n\tPIN: []', /s.yaml:2: .*Indent with spaces/],
    ['- PIN', /must hold an object/],
    [Buffer.from('input: caf\xE9', 'latin1'), /not UTF-8/],
  ])('are refused, with the cause: %j', async (content, message) => {
    await expect(load('s.yaml', content)).rejects.toThrow(message);
  });

  test('that are missing are not called a config', async () => {
    await expect(loadSamples('absent.yaml')).rejects.toThrow(/no file absent.yaml.*--samples/);
  });
});
