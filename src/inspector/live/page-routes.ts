/** What the pages of a runtime and of an actor share: files, pictures and the bridge to Stately. */
import { readFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { extname } from 'node:path';
import type { AnyActorRef } from 'xstate';
import { HawserError } from '../../core/errors.ts';
import { PACKAGE_FOLDER } from '../../core/package-files.ts';
import { Pictures } from './pictures.ts';
import { streamFrames } from './stream.ts';
import { machineOf, type Tree } from './tree.ts';

/** The browser's files are not compiled, so they are served from `src`. */
const PAGE_FOLDER = 'src/inspector/page/';
/** A worker runs only JavaScript, so this names the built file even when run from the sources. */
const PICTURE_WORKER = 'dist/inspector/live/picture-worker.js';
const FILES = [
  'base.css',
  'page.css',
  'page.js',
  'actor.js',
  'connection.js',
  'dom.js',
  'tree.js',
  'chart.js',
  'plots.js',
  'lists.js',
  'letters.js',
  'timers.js',
  'transitions.js',
  'rows.js',
  'zoom.js',
];
const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
};

export type Route = (response: ServerResponse, query: URLSearchParams) => unknown;

export interface Routes {
  /** By method and name, such as `GET stream`. */
  table: Map<string, Route>;
  /** Hides credentials in an error's message. */
  redact: (text: string) => string;
  stop: () => Promise<void>;
}

export function answer(
  response: ServerResponse,
  status: number,
  body: string,
  type = 'text/plain',
): void {
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
}

/** A file of the installed package, by its path from the package's folder. */
function installedFile(path: string): URL {
  if (PACKAGE_FOLDER) return new URL(path, PACKAGE_FOLDER);
  throw new HawserError(
    'inspector_bundled',
    "The live page needs Hawser's files, which a bundle does not have.",
    'Leave "hawser" out of the bundle, as with --external:hawser, and install it beside the bundle.',
  );
}

function file(name: string): Route {
  const url = installedFile(PAGE_FOLDER + name);
  return async (response) =>
    answer(response, 200, await readFile(url, 'utf8'), TYPES[extname(name)]);
}

/** Call it first, so that in a bundle it throws before anything is started. */
export function createPictures(): Pictures {
  return new Pictures(installedFile(PICTURE_WORKER));
}

interface Page {
  /** The name of its HTML file. */
  page: string;
  root: AnyActorRef;
  tree: Tree;
  actorAt: (path: string[]) => AnyActorRef | undefined;
  pictures: Pictures;
  /** Given only if the bridge is wanted. */
  statelyUrl: string | undefined;
}

export function pageRoutes({
  page,
  root,
  tree,
  actorAt,
  pictures,
  statelyUrl,
}: Page): Routes['table'] {
  const picture: Route = async (response, query) => {
    const actor = actorAt(query.getAll('at'));
    const machine = actor && machineOf(actor);
    if (!machine) return answer(response, 404, 'No such actor is running.');
    answer(response, 200, await pictures.draw(machine), 'image/svg+xml');
  };

  const statelyStream: Route = async (response) => {
    const { bridgeToStately } = await import('./stately.ts');
    if (response.destroyed) return;
    const bridge = bridgeToStately(root, tree);
    response.on('close', () => bridge.stop());
    streamFrames(response, () => ({ address: statelyUrl, inspection: bridge.take() }));
  };

  const routes = new Map<string, Route>([
    ['GET ', file(page)],
    ...FILES.map((name): [string, Route] => [`GET ${name}`, file(name)]),
    ['GET chart.svg', picture],
  ]);
  if (statelyUrl !== undefined) {
    routes.set('GET stately', file('stately.html'));
    routes.set('GET stately.js', file('stately.js'));
    routes.set('GET stately-stream', statelyStream);
  }
  return routes;
}
