import { readFile, stat } from 'node:fs/promises';
import stripJsonComments from 'strip-json-comments';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type YAMLError } from 'yaml';
import type { ConfigPath } from '../../adapter-kit/config-error.ts';
import { codeOf, HawserError, messageOf } from '../../core/errors.ts';

const MAX_BYTES = 8 * 1024 * 1024;
const MAX_ALIASES = 100_000;
/** Handlers and stores, which are easily given in place of the config beside them. */
const NOT_A_CONFIG = /\.([cm]?[jt]s|db|sqlite3?)$/i;

/** `$schema` is for editors, and keys that begin with `x-` hold anchors. */
export const IGNORED_KEY = /^(x-|\$schema$)/;

export interface ConfigFile {
  /** The path, as it was given. */
  readonly name: string;
  /** The content, with YAML's types. */
  readonly data: unknown;
  /** The same shape, with every scalar as it was written: `007` is still `"007"`. */
  readonly written: unknown;
  /** The line of a key, or of its nearest ancestor. */
  lineOf(path: ConfigPath): number | undefined;
  /** Whether a scalar was written without quotes. */
  isBare(path: ConfigPath): boolean;
}

/** How errors speak of one kind of file. */
export interface FileKind {
  readonly code: string;
  readonly ifMissing: string;
  readonly ifUnreadable: string;
}

const CONFIG: FileKind = {
  code: 'invalid_config',
  ifMissing: 'Check the path, or start a bot with "hawser init".',
  ifUnreadable: 'Give a YAML or JSON config file.',
};

async function readText(
  file: string,
  { code, ifMissing, ifUnreadable }: FileKind,
): Promise<string> {
  try {
    if ((await stat(file)).size > MAX_BYTES) throw new Error('it is larger than 8 MiB');
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (error) {
    if (codeOf(error) === 'ENOENT')
      throw new HawserError(code, `There is no file ${file}.`, ifMissing);
    throw codeOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA'
      ? new HawserError(code, `${file} is not UTF-8 text.`, 'Save it as UTF-8.')
      : new HawserError(code, `Cannot read ${file}: ${messageOf(error)}.`, ifUnreadable);
  }
}

/** Never quotes the line, which may hold a credential. */
function describe({ code, message }: YAMLError, line: string): [problem: string, remedy: string] {
  if (code === 'MULTIPLE_DOCS') return ['a second document begins.', 'Remove the "---" line.'];
  if (code === 'DUPLICATE_KEY') return ['this key appears twice.', 'Remove or rename one.'];
  if (line.startsWith('```')) return ['this is a Markdown fence.', 'Remove both ``` lines.'];
  if (line.includes('\u00A0')) return ['this line has a no-break space.', 'Retype its spaces.'];
  const problem = `${message.replace(/: .*/s, '')}.`;
  if (code === 'TAB_AS_INDENT') return [problem, 'Indent with spaces.'];
  return /[[{,][^"']*\$\{/.test(line)
    ? [problem, 'Inside [ ] or { }, put quotes around a placeholder: "${NAME}".']
    : [problem, 'Check the indentation, and quote a value that holds punctuation.'];
}

/** Reads YAML, or JSON, which is YAML once its comments are blanked out. */
export async function readDataFile(file: string, kind: FileKind): Promise<ConfigFile> {
  const raw = (await readText(file, kind)).replace(/\r\n?/g, '\n');
  const text = /\.jsonc?$/i.test(file) ? stripJsonComments(raw) : raw;
  const lineCounter = new LineCounter();
  const options = { merge: true, prettyErrors: false, logLevel: 'error' } as const;
  const document = parseDocument(text, { ...options, lineCounter });

  // An unknown tag, such as !env, is only a warning, yet its value would be misread.
  const [yamlError] = [...document.errors, ...document.warnings];
  if (yamlError) {
    const { line } = lineCounter.linePos(yamlError.pos[0]);
    const [problem, remedy] = describe(yamlError, text.split('\n')[line - 1] ?? '');
    throw new HawserError(kind.code, `${file}:${line}: ${problem}`, remedy);
  }

  function lineOf(path: ConfigPath): number | undefined {
    if (path.length === 0) return undefined;
    const parent = document.getIn(path.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
      : isSeq(parent) && parent.items[Number(path.at(-1))];
    return isNode(node) && node.range
      ? lineCounter.linePos(node.range[0]).line
      : lineOf(path.slice(0, -1));
  }

  function isBare(path: ConfigPath): boolean {
    const node = document.getIn(path, true);
    return isScalar(node) && node.type === 'PLAIN';
  }

  try {
    const limits = { maxAliasCount: MAX_ALIASES };
    const written = parseDocument(text, { ...options, schema: 'failsafe' }).toJS(limits);
    return { name: file, data: document.toJS(limits), written, lineOf, isBare };
  } catch (error) {
    throw new HawserError(
      kind.code,
      `${file}: ${messageOf(error)}.`,
      'Check its anchors and aliases.',
    );
  }
}

export async function readConfigFile(file: string): Promise<ConfigFile> {
  if (!NOT_A_CONFIG.test(file)) return readDataFile(file, CONFIG);
  throw new HawserError(
    CONFIG.code,
    `${file} is not a config.`,
    'Give the YAML or JSON file that names it, such as hawser.yaml.',
  );
}
