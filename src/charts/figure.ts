/** A stretch of text in one colour. */
export interface Run {
  role: 'event' | 'keyword' | 'guard' | 'action' | 'prose';
  text: string;
}

export type Line = readonly Run[];

export interface Box {
  /** A `region` is a child of a parallel state. A `start` is the dot that points at an initial state. */
  kind: 'state' | 'region' | 'final' | 'start';
  title: string;
  /** Smaller text after the title. */
  badge?: string;
  /** The id of the state that the box stands for. */
  state?: string;
  /** Whether the state has children that are not drawn. */
  isFolded?: boolean;
  notes: readonly Line[];
  children: readonly Box[];
}

export interface Arrow {
  from: Box;
  to: Box;
  label: readonly Line[];
}

/** What a picture shows, before it is laid out. */
export interface Figure {
  root: Box;
  arrows: readonly Arrow[];
}

/** Control characters would break a line of a diagram, and most are illegal in XML. */
export function printable(text: string): string {
  return text.replaceAll(
    /[\p{Cc}\p{Cs}\u2028\u2029\ufffe\uffff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
