import { ButtonStyle, ComponentType } from 'discord-api-types/v10';
import type { APIActionRowComponent, APIButtonComponent } from 'discord-api-types/v10';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { Button, ButtonRows } from '../../core/outbound.ts';

export const BUTTON_LIMITS = { perRow: 5, rows: 5, label: 80 };
const MAX_VALUE = 100;
const MAX_URL = 512;

/** What Discord would refuse, apart from `BUTTON_LIMITS`. */
export function findProblem(rows: ButtonRows): string | undefined {
  const values = new Set<string>();
  for (const { label, value, url } of rows.flat()) {
    const button = `The button ${JSON.stringify(label)}`;
    if (value === undefined) {
      if (url.length <= MAX_URL) continue;
      return `${button} has a url of over ${MAX_URL} characters, which Discord refuses. Shorten it, or put it in the text.`;
    }
    if (value.length > MAX_VALUE)
      return `${button} has a value of over ${MAX_VALUE} characters, which Discord refuses. Use fewer or shorter words, or an id.`;
    if (values.has(value))
      return `${button} has the same value as another, which Discord refuses. Give each its own.`;
    values.add(value);
  }
  return undefined;
}

function toButton({ label, value, url }: Button): APIButtonComponent {
  return value === undefined
    ? { type: ComponentType.Button, style: ButtonStyle.Link, label, url }
    : { type: ComponentType.Button, style: ButtonStyle.Secondary, label, custom_id: value };
}

/** Buttons given as `channelData` are first checked here. */
export function toComponents(
  buttons: ButtonRows = [],
): APIActionRowComponent<APIButtonComponent>[] {
  const rows = buttons.filter((row) => row.length > 0);
  const fits =
    rows.length <= BUTTON_LIMITS.rows &&
    rows.every(({ length }) => length <= BUTTON_LIMITS.perRow) &&
    rows.flat().every(({ label }) => label.length <= BUTTON_LIMITS.label);
  const problem = fits
    ? findProblem(rows)
    : 'Discord takes 5 rows of 5 buttons, with labels of up to 80 characters. Use fewer or shorter ones.';
  if (problem) throw new PlatformMessageRejectedError(problem);
  return rows.map((row) => ({ type: ComponentType.ActionRow, components: row.map(toButton) }));
}
