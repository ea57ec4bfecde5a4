/** A config file's faults, from wherever they are thrown to the lines that report them. */
import { ConfigError, formatPath } from '../../core/config-error.ts';
import type { ConfigIssue, ConfigPath } from '../../core/config-error.ts';
import { messageOf } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import type { ConfigFile } from './read-file.ts';

const MAX_REPORTED = 10;

export function fault(path: ConfigPath, message: string): ConfigError {
  return new ConfigError('config', [{ path, message }]);
}

/** Goes by shape, since a user's adapter may come with its own copy of this package. */
export function isConfigError(error: unknown): error is ConfigError {
  return error instanceof TypeError && 'issues' in error && Array.isArray(error.issues);
}

/** Whatever was thrown while the part of the file at `at` was in use. */
export function issuesOf(error: unknown, at: ConfigPath): ConfigIssue[] {
  const issues = isConfigError(error) ? error.issues : [{ path: [], message: messageOf(error) }];
  return issues.map(({ path, message }) => ({ path: [...at, ...path], message }));
}

/** One line for each fault, in the file's order. */
export function toLines(
  source: ConfigFile,
  issues: readonly ConfigIssue[],
  redact: (text: string) => string,
): string[] {
  const lines = issues
    .map((issue) => ({ ...issue, line: source.lineOf(issue.path) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .slice(0, MAX_REPORTED)
    .map(({ line, path, message }) => {
      const place = [source.name, line].filter(Boolean).join(':');
      return [place, formatPath(path), redact(message)].filter(Boolean).join(': ');
    });
  if (issues.length > MAX_REPORTED) lines.push(`and ${issues.length - MAX_REPORTED} more`);
  return lines;
}

export function toReport(...faults: Parameters<typeof toLines>): OptionsError {
  return new OptionsError(toLines(...faults).join('\n'));
}
