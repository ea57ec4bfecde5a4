import { compileFunction } from 'node:vm';
import { createEmptyActor, type AnyStateMachine } from 'xstate';
import { messageOf } from '../../../core/errors.ts';
import type { Changes } from '../../../testing/walker/changes.ts';
import { drive, type Run } from '../../../testing/walker/drive.ts';

/** What a real actor did in one step. */
export interface Observed {
  readonly transitions: readonly string[];
  readonly changes: Changes;
  /** The values of the step's references, just before it. */
  readonly references: readonly unknown[];
}

/** The steps that a test got through, and what stopped it if it threw. */
export interface Replayed {
  readonly steps: readonly Observed[];
  readonly error?: string;
}

/** What the generated file imports. */
export interface Subject {
  readonly machine: AnyStateMachine;
  readonly samples: object;
}

/** Turns the body of a test into a function. `extra` are further names that it may use. */
export function compileTest(body: string, subject: Subject, extra: object): () => void {
  const names = { drive, createEmptyActor, ...subject, ...extra };
  const test = compileFunction(body, Object.keys(names));
  return () => test(...Object.values(names));
}

/** Runs the bodies of tests, which call `observe(run, references)` after each step. */
export function replay(bodies: readonly string[], subject: Subject): Replayed[] {
  return bodies.map((body) => {
    const steps: Observed[] = [];
    const observe = ({ step, changes }: Run, references: unknown[]): void =>
      void steps.push({ transitions: step.transitions, changes, references });
    try {
      compileTest(body, subject, { observe })();
      return { steps };
    } catch (error) {
      return { steps, error: messageOf(error) };
    }
  });
}
