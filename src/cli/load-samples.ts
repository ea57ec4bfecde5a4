import type { AnyStateMachine } from 'xstate';
import { formatPath, type ConfigPath } from '../adapter-kit/config-error.ts';
import { OptionsError } from '../core/options.ts';
import { isPlainObject } from '../core/plain-object.ts';
import { checkOptions } from '../testing/walker/options.ts';
import { valueAt } from './config/coerce.ts';
import { IGNORED_KEY, readDataFile, type ConfigFile, type FileKind } from './config/read-file.ts';
import { loadSource } from './load-source.ts';

export interface LoadedSamples {
  samples: object;
  /** How a test imports the samples, if they are in a module. */
  exportName: 'default' | '*' | undefined;
}

const SCRIPT = /\.[cm]?[jt]sx?$/;
const JAVASCRIPT_ONLY = /^(NaN|-?Infinity|undefined)$/;
/** The keys that hold samples by the name of an event or a child. */
const BY_NAME = ['events', 'outputs', 'errors'];

const SAMPLES: FileKind = {
  code: 'samples_unreadable',
  ifMissing: 'Check the path after --samples.',
  ifUnreadable: 'Give the samples in a YAML or JSON file, or in a module.',
};

function placeOf(source: ConfigFile, path: ConfigPath): string {
  return [source.name, source.lineOf(path)].filter(Boolean).join(':');
}

function wrongShape(file: string): OptionsError {
  return new OptionsError(`${file} must hold an object with input, events, outputs or errors.`);
}

/** Nothing says whether the machine wants text or a number, so `pin: 0123` is not guessed at. */
function checkValue(source: ConfigFile, value: unknown, path: ConfigPath, outer: unknown[]): void {
  function refuse(problem: string): never {
    throw new OptionsError(`${placeOf(source, path)}: ${formatPath(path)}: ${problem}`);
  }
  if (typeof value === 'number') {
    const written = String(valueAt(source.written, path));
    const losesDigits = /^-?\d+$/.test(written) && !Number.isSafeInteger(value);
    if (losesDigits) refuse(`${written} is too long for a number. Write "${written}" for text.`);
    if (/^(0\d+|\+\d{7,})$/.test(written))
      refuse(`${written} is ambiguous. Write "${written}" for text, or ${value} for a number.`);
  }
  if (typeof value === 'string' && JAVASCRIPT_ONLY.test(value) && source.isBare(path))
    refuse(`${value} would be read as text. Put it in quotes, or give the samples in a module.`);
  if (typeof value !== 'object' || value === null) return;
  if (outer.includes(value)) refuse('contains itself. Give such samples in a module.');
  if (!Array.isArray(value) && !isPlainObject(value))
    refuse('is not plain data. Put it in quotes, or give the samples in a module.');
  for (const [key, inner] of Object.entries(value)) {
    checkValue(
      source,
      inner,
      [...path, Array.isArray(value) ? Number(key) : key],
      [...outer, value],
    );
  }
}

/** A key with nothing after it gives no samples. Only an input can be `null`, if it says so. */
function withoutBlanks(source: ConfigFile, data: object): Record<string, unknown> {
  const given = Object.entries(data).flatMap(([key, value]): [string, unknown][] => {
    const isBlank = value === null && !(key === 'input' && valueAt(source.written, [key]));
    if (isBlank || IGNORED_KEY.test(key)) return [];
    if (!BY_NAME.includes(key) || !isPlainObject(value)) return [[key, value]];
    return [[key, Object.fromEntries(Object.entries(value).filter(([, list]) => list !== null))]];
  });
  return Object.fromEntries(given);
}

/** Checks one entry at a time, so that a mistake is reported with its line. */
function checkEntries(source: ConfigFile, samples: object, machine: AnyStateMachine): void {
  for (const [key, value] of Object.entries(samples)) {
    const entries = BY_NAME.includes(key) && isPlainObject(value) ? Object.entries(value) : [];
    for (const [name, list] of entries)
      checkOptions(placeOf(source, [key, name]), machine, { [key]: { [name]: list } });
    checkOptions(placeOf(source, [key]), machine, { [key]: value });
  }
}

/**
 * Reads samples from a module, or from YAML or JSON as a config is read. `${NAME}` stays as it is,
 * since samples are copied into tests. Given the machine, it checks a file's keys against it.
 */
export async function loadSamples(file: string, machine?: AnyStateMachine): Promise<LoadedSamples> {
  if (SCRIPT.test(file)) {
    const { exported } = await loadSource(file);
    const samples = exported.default ?? { ...exported };
    if (typeof samples !== 'object' || Array.isArray(samples)) throw wrongShape(file);
    return { samples, exportName: exported.default ? 'default' : '*' };
  }
  const source = await readDataFile(file, SAMPLES);
  const data = source.data ?? {};
  if (!isPlainObject(data)) throw wrongShape(file);
  const samples = withoutBlanks(source, data);
  checkValue(source, samples, [], []);
  if (machine) checkEntries(source, samples, machine);
  return { samples, exportName: undefined };
}
