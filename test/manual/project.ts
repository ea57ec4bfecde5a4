import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { loadConfig } from '../../src/cli/config/load.ts';
import { root, startChild } from '../support/child.ts';
import type { Snippet } from './pages.ts';

const TSCONFIG = {
  compilerOptions: {
    target: 'es2023',
    lib: ['es2023', 'esnext.disposable'],
    module: 'nodenext',
    types: ['node'],
    strict: true,
    checkJs: true,
    verbatimModuleSyntax: true,
    skipLibCheck: true,
    rootDir: '.',
    outDir: 'built',
  },
};

/** Values of the right form for the placeholders that an adapter checks. Any other is `value`. */
const ENV: Record<string, string> = {
  DATABASE_URL: 'postgres://bot@db.example.org/bots',
  DISCORD_TOKEN: 'MQ.value.value',
  NTFY_URL: 'https://ntfy.example.org',
  OUTGOING_SECRET: `whsec_${Buffer.alloc(32).toString('base64')}`,
  SLACK_APP_TOKEN: 'xapp-value',
  SLACK_BOT_TOKEN: 'xoxb-value',
  TELEGRAM_TOKEN: '1:value',
  WEBHOOK_SECRET: `whsec_${Buffer.alloc(32).toString('base64')}`,
};

export const isCode = ({ language }: Snippet) => language === 'ts' || language === 'js';

/** Other YAML, such as a Slack manifest, is given its own name. */
export const isConfig = ({ language, name = 'hawser.yaml' }: Snippet) =>
  language === 'yaml' && name === 'hawser.yaml';

function fileOf({ name, place, language }: Snippet) {
  return name ?? `${place.replaceAll(/\W/g, '-')}.${language}`;
}

/** A reader's project outside the checkout, with each snippet as a file and the built package. */
export function createProject(snippets: Snippet[]) {
  const outer = mkdtempSync(join(tmpdir(), 'hawser-manual-'));
  const folder = join(outer, 'project');
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(outer, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules/hawser'));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(TSCONFIG));
  const files = new Map<string, Snippet>();
  for (const snippet of snippets.filter(isCode)) {
    // The flag refuses a name that two snippets share.
    writeFileSync(join(folder, fileOf(snippet)), snippet.code, { flag: 'wx' });
    files.set(fileOf(snippet), snippet);
  }

  return {
    folder,
    remove: () => rmSync(outer, { recursive: true }),
    builtFile: (snippet: Snippet) => join(folder, 'built', fileOf(snippet).replace(/ts$/, 'js')),

    /** Compiles every snippet at once, and gives the errors by their lines in the manual. */
    async compile() {
      const { code, all } = await startChild(`${root}node_modules/.bin/tsc`, [], { cwd: folder })
        .exited;
      const errors = all.replaceAll(/^(\S+)\((\d+),\d+\)/gm, (whole, file: string, line) => {
        const [page, fence] = files.get(file)?.place.split(':') ?? [];
        return page ? `${page}:${Number(fence) + Number(line)}` : whole;
      });
      return { code, errors };
    },

    /** Loads a config as `hawser run` does, with the required keys that an excerpt leaves out. */
    async loadConfig(snippet: Snippet) {
      const required = {
        store: 'bot.db',
        handler: './bot.mjs',
        adapters: { feed: { url: 'wss://stream.example.org' } },
      };
      const file = join(folder, `${snippet.place.replaceAll(/\W/g, '-')}.yaml`);
      writeFileSync(file, stringify({ ...required, ...parse(snippet.code, { merge: true }) }));
      const names = [...snippet.code.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => name!);
      await loadConfig(file, Object.fromEntries(names.map((name) => [name, ENV[name] ?? 'value'])));
    },
  };
}

export type Project = ReturnType<typeof createProject>;
