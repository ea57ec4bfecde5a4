import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import manifest from './package.json' with { type: 'json' };

// Tests import the package by name, as users do, and get the source behind each export.
const alias = Object.entries(manifest.exports).map(([subpath, built]) => ({
  find: new RegExp(`^hawser${subpath.slice(1).replace('*', '(.+)')}$`),
  replacement: fileURLToPath(
    new URL(built.replace('./dist/', './src/').replace(/\.js$/, '.ts'), import.meta.url),
  ).replace('*', () => '$1'),
}));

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
    include: ['test/**/*.test.ts'],
    // A release's own examples are run as programs.
    exclude: ['test/released/*/examples/**'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 10 } },
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
  },
});
