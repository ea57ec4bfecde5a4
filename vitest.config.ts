import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import manifest from './package.json' with { type: 'json' };

// Tests import the package by name, as users do, and get the source behind each export.
const alias = Object.entries(manifest.exports).map(([subpath, target]) => ({
  find: new RegExp(`^hawser${subpath.slice(1).replace('*', '(.+)')}$`),
  replacement: fileURLToPath(
    new URL(
      (typeof target === 'string' ? target : target.default)
        .replace('./dist/', './src/')
        .replace(/\.js$/, '.ts'),
      import.meta.url,
    ),
  ).replace('*', () => '$1'),
}));

const folder = new URL('test/', import.meta.url);
const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .map((file) => `test/${file.replaceAll('\\', '/')}`)
  .filter((file) => file.endsWith('.test.ts'));

const PACKAGE = 'test/project/package.test.ts';
/** These listen for what escapes in the process, or change charts and the modules around them. */
const ALONE = /^test\/(simulation|mutation)\//;
/** Signs that a file changes or measures something that its whole process shares. */
const PROCESS_WIDE = [
  /\bvi\s*\.(?!fn|waitFor|waitUntil|setConfig)\w/,
  /\bprocess\.(on|once|chdir|getActiveResourcesInfo|memoryUsage|listenerCount)\(/,
  /'node:v8'/,
  // Playwright leaves async hooks on, which slow every later promise.
  /\buseBrowser\b/,
];

function needsOwnProcess(file: string): boolean {
  const source = readFileSync(new URL(`../${file}`, folder), 'utf8');
  return ALONE.test(file) || PROCESS_WIDE.some((sign) => sign.test(source));
}

const alone = files.filter((file) => file !== PACKAGE && needsOwnProcess(file));

// A release's own examples are run as programs.
const exclude = ['test/released/*/examples/**'];

// Node parses these certificates at every start, and only the npm registry can need them.
const env = { NODE_EXTRA_CA_CERTS: '' };

const LONGEST = /project\/package\.test|simulation\/simulation\.test/;

/** The files that take minutes start first, so that no run ends with one worker still on them. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (LONGEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  resolve: { alias },
  test: {
    projects: [
      { extends: true, test: { name: 'package', include: [PACKAGE] } },
      { extends: true, test: { name: 'alone', include: alone, exclude, env } },
      {
        extends: true,
        test: {
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...exclude, PACKAGE, ...alone],
          env,
          // Loading the sources takes longer than most files' tests, so a worker does it once.
          isolate: false,
        },
      },
    ],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 10 } },
    // CI has one more than its cores, since many tests wait for a lease, a lock or a backoff.
    maxWorkers: process.env.CI ? 3 : 2,
    sequence: { sequencer: LongestFirst },
  },
});
