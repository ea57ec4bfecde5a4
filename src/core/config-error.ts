import { z } from 'zod';
import { OptionsError } from './options.ts';

export type ConfigPath = readonly (string | number)[];

export interface ConfigIssue {
  readonly path: ConfigPath;
  readonly message: string;
}

/** A path as people write it: `endpoints[1].topics`. */
export function formatPath(path: ConfigPath): string {
  return z.core.toDotPath([...path]);
}

/** Faults in a configuration. It keeps each one's path, so that a file's line can be found. */
export class ConfigError extends OptionsError {
  readonly issues: readonly ConfigIssue[];

  constructor(where: string, issues: readonly ConfigIssue[]) {
    const problems = issues.map(({ path, message }) =>
      path.length > 0 ? `${formatPath(path)}: ${message}` : message,
    );
    super(`${where}: ${problems.join('; ')}`);
    this.issues = issues;
  }
}
