import {
  initialTransition,
  transition,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
} from 'xstate';

/** The events that a child has been sent, the latest first. Branches of a model share the earlier ones. */
export interface Mail {
  readonly event: AnyEventObject;
  readonly earlier: Mail | undefined;
}

const MEMBERS = ['value', 'context', 'tags', 'matches', 'hasTag', 'can'] as const;

/** Where a child machine would be after its mail. Nothing is computed until the parent asks. */
export class ChildState {
  readonly #start: () => AnyMachineSnapshot;
  readonly #machine: AnyStateMachine;
  readonly #after = new WeakMap<Mail, AnyMachineSnapshot>();
  #first: AnyMachineSnapshot | undefined;

  constructor(machine: AnyStateMachine, input: unknown) {
    this.#machine = machine;
    this.#start = () => initialTransition(machine, input)[0];
  }

  get isRead(): boolean {
    return this.#first !== undefined;
  }

  after(mail: Mail | undefined): AnyMachineSnapshot {
    const unread: Mail[] = [];
    for (; mail && !this.#after.has(mail); mail = mail.earlier) unread.push(mail);
    let snapshot = mail ? this.#after.get(mail)! : (this.#first ??= this.#start());
    for (const each of unread.reverse()) {
      if (snapshot.status === 'active')
        [snapshot] = transition(this.#machine, snapshot, each.event);
      this.#after.set(each, snapshot);
    }
    return snapshot;
  }

  /** Gives a stand-in's snapshot the members of a machine's. */
  showOn(standIn: object, mailOf: () => Mail | undefined): void {
    for (const key of MEMBERS) {
      const get = (): unknown => {
        const snapshot = this.after(mailOf());
        const member: unknown = snapshot[key];
        return typeof member === 'function' ? member.bind(snapshot) : member;
      };
      Object.defineProperty(standIn, key, { get });
    }
  }
}
