import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadMachine } from '../../src/cli/load-machine.ts';
import { root, startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const imports = "import { createMachine } from 'xstate';";
const door = "createMachine({ id: 'door' })";

function project(files: Record<string, string>): string {
  const folder = tempFolder(files);
  symlinkSync(`${root}node_modules`, `${folder}/node_modules`, 'junction');
  return folder;
}

function load(source: string, wanted?: string) {
  return loadMachine(`${project({ 'm.ts': `${imports} ${source}` })}/m.ts`, wanted);
}

describe("an application's source", () => {
  test('loads from a Vite project, with its aliases, JSX, styles, images and variables', async () => {
    const cwd = project({
      '.env': 'VITE_API=api\nSECRET=hidden',
      'tsconfig.json': `{ "files": [], "references": [{ "path": "./tsconfig.node.json" }, { "path": "./tsconfig.app.json" }] }`,
      'tsconfig.node.json': `{ "include": ["vite.config.ts"], "compilerOptions": { "paths": { "@/*": ["./wrong/*"] } } }`,
      'tsconfig.app.json': `{ /* app */ "extends": "./config/base", "include": ["src"], }`,
      'config/base.json': `{ "compilerOptions": { "jsx": "react-jsx", "paths": { "@/*": ["../src/*"] } } }`,
      'src/cast.ts': 'export const cast = <string>"cast";',
      'src/names/index.js': "export * from '../cast';",
      'src/Icon.jsx': 'export const icon = <i />;',
      'src/Tag.tsx': 'export const tag = <b />;',
      'src/door.module.css': '.wide {}',
      'src/logo.svg': '<svg/>',
      'src/Door.tsx': `${imports}
        import 'some-kit/dist/kit.css';
        import styles from './door.module.css';
        import logo from '@/logo.svg';
        import markup from '@/logo.svg?raw';
        import { cast } from '@/names';
        import { icon } from './Icon';
        import { tag } from './Tag.js';
        const { VITE_API, SECRET, MODE } = import.meta.env;
        const parts = [styles.wide, typeof logo, markup, cast, icon.type, tag.type, VITE_API, SECRET, MODE];
        export const door = createMachine({ id: parts.join() });
        export default function Door() { throw new Error('rendered'); }`,
    });
    const args = ['chart', 'src/Door.tsx', '--format', 'json'];
    const { stdout, stderr } = await startHawser(args, { cwd }).exited;
    expect(stderr).toBe('');
    expect(JSON.parse(stdout).id).toBe('wide,string,<svg/>,cast,i,b,api,,test');
  });

  test('follows the tsconfig that is nearest to each file', async () => {
    const folder = project({
      'package.json': '{ "type": "module" }',
      'app/jsconfig.json': '{ "compilerOptions": { "baseUrl": ".." } }',
      'app/m.js': `${imports} import { id } from 'kit/id'; export default createMachine({ id });`,
      'kit/tsconfig.json': `{ "compilerOptions": { "jsx": "react", "jsxFactory": "h", "paths": { "~h": ["./h.ts"] } } }`,
      'kit/h.ts': 'export const h = (tag: string) => `made-${tag}`;',
      'kit/id.tsx': "import { h } from '~h'; export const id = <door />;",
    });
    expect(await loadMachine(`${folder}/app/m.js`, undefined)).toMatchObject({
      name: 'default',
      machine: { id: 'made-door' },
      file: `${folder}/app/m.js`,
      isFactory: false,
    });
  });

  test('is held up by a broken tsconfig only if it needs an alias', async () => {
    const folder = project({
      'tsconfig.json': '{ "extends": "./generated/tsconfig.json" }',
      'plain.ts': `${imports} export default ${door};`,
      'aliased.ts': "export { default } from '@/plain';",
    });
    expect((await loadMachine(`${folder}/plain.ts`, undefined)).machine.id).toBe('door');
    await expect(loadMachine(`${folder}/aliased.ts`, undefined)).rejects.toThrow(
      /'@\/plain', imported by .*aliased.ts.*generated\/tsconfig.json/,
    );
  });
});

describe('a factory', () => {
  const main = 'export function main() { globalThis.wasCalled = true; createMachine({}); }';

  test.each([
    ['door', `export const door = () => ${door};`],
    ['default', `export default function () { const made = ${door}; return made; }`],
    ['door', `export function door(size?: number, name?: string) { return ${door}.provide({}); }`],
    ['makeDoorMachine', `const make = () => ${door}; export const makeDoorMachine = () => make();`],
    [
      'door',
      `export const sized = (size: number) => ${door}, door = ({ size = 1 } = {}) => ${door};`,
    ],
  ])('is found and called as %s in: %s', async (name, source) => {
    const loaded = await load(`${main} ${source}`);
    expect(loaded).toMatchObject({ name, machine: { id: 'door' }, isFactory: true });
    expect(globalThis).not.toHaveProperty('wasCalled');
  });

  test('is passed over for a machine, unless it is named', async () => {
    const source = `export const gate = createMachine({ id: 'gate' }), door = () => [${door}][0];`;
    expect(await load(source)).toMatchObject({ name: 'gate', isFactory: false });
    expect(await load(source, 'door')).toMatchObject({ machine: { id: 'door' }, isFactory: true });
  });

  test.each([
    [`export const door = (size: number) => ${door};`, /needs arguments.*machine = door\(…\)/],
    [`export const door = async () => ${door};`, /is async.*await door\(\)/],
    ['export const createDoorMachine = () => Promise.reject(new Error());', /is async/],
    ["export function createDoorMachine() { throw new Error('No key'); }", /threw.*No key/],
    ['export const createDoorMachine = () => ({});', /returns no XState 5 machine/],
    [`export const a = () => ${door}, b = () => ${door};`, /--export with one of: a, b/],
    [main, /exports no XState 5 machine.*--export: main/],
  ])('is refused with a remedy in: %s', async (source, advice) => {
    await expect(load(source)).rejects.toThrow(advice);
    expect(globalThis).not.toHaveProperty('wasCalled');
  });
});
