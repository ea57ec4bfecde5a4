/** Refuses what a browser does not let a page do, and explains what it does not let a page see. */
import { ConnectionError } from '../../core/connection/failure.ts';
import { optional, type Rule } from '../../core/rules.ts';

export function notInBrowsers(remedy: string): Rule<unknown> {
  return optional((_value, refuse) => refuse(`cannot be set in a browser. ${remedy}`));
}

const browsersOwn = notInBrowsers('Leave it out: the browser makes the connection.');

export const networkRules = { proxy: browsersOwn, tls: browsersOwn };

export function unreachable(host: string, suspects: string): ConnectionError {
  return new ConnectionError(
    'unreachable',
    `Cannot connect to ${host}, and only the browser's console says why.`,
    `Check the network, the url, and ${suspects}.`,
  );
}
