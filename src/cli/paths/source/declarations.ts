import type { Node } from '@babel/types';
import type { AnyStateMachine, AnyStateNode } from 'xstate';
import type { Resolver } from './resolver.ts';
import { type Call, calleeOf, isCall, nameOf, receiverOf, returnsOf, walk } from './syntax.ts';
import {
  fieldsOf,
  indexed,
  literal,
  literalsOf,
  object,
  optionsOf,
  union,
  UNKNOWN,
} from './type-algebra.ts';
import type { DeclaredType, SourceFacts } from './types.ts';
import { Types } from './value-types.ts';

type Declared = Pick<SourceFacts, 'events' | 'input' | 'context' | 'outputs'>;

/** Where each type stands among the type parameters of `setup` and of `createMachine`. */
const POSITIONS = {
  context: { setup: 0, createMachine: 0 },
  events: { setup: 1, createMachine: 1 },
  input: { setup: 8, createMachine: 7 },
  output: { setup: 9, createMachine: 8 },
};

/** Reads the types that the source declares for a machine. */
export class Declarations {
  readonly #resolver: Resolver;
  readonly #types: Types;
  readonly #machine: AnyStateMachine;
  /** The original name of each import. */
  readonly #imported = new Map<string | undefined, string | undefined>();
  /** The call to `createMachine` that made this machine, of all those in the source. */
  readonly call: Call | undefined;

  constructor(resolver: Resolver, machine: AnyStateMachine) {
    this.#resolver = resolver;
    this.#types = new Types(resolver);
    this.#machine = machine;
    for (const node of resolver.scopes.nodes) {
      if (node.type === 'ImportSpecifier')
        this.#imported.set(node.local.name, nameOf(node.imported));
    }
    const calls = resolver.scopes.nodes
      .filter(isCall)
      .filter((node) => this.#nameOf(node) === 'createMachine');
    const scored = calls.map((call) => ({
      call,
      score: this.#likeness(call.arguments[0], machine.root),
    }));
    const [best] = scored.sort((a, b) => b.score - a.score);
    this.call = best && best.score >= 0 ? best.call : undefined;
  }

  /** The expressions that the machine's context starts as. */
  contexts(): Node[] {
    return this.#results(this.#resolver.property(this.call?.arguments[0], 'context')[0]);
  }

  read(): Declared {
    const call = this.call;
    if (!call)
      return { events: new Map(), input: undefined, context: undefined, outputs: new Map() };
    const [context] = this.#resolver.property(call.arguments[0], 'context');
    const parameter = this.#resolver.functions(context)[0]?.params[0];
    const annotation =
      parameter && 'typeAnnotation' in parameter ? parameter.typeAnnotation : undefined;
    return {
      events: payloadsOf(this.#declared(call, 'events') ?? UNKNOWN),
      input:
        this.#declared(call, 'input') ?? fieldOf(this.#types.written.read(annotation), 'input'),
      context: this.#declared(call, 'context'),
      outputs: this.#outputs(call),
    };
  }

  /** The name under which XState exports the function that is called. */
  #nameOf(call: Call): string | undefined {
    const name = calleeOf(call);
    return this.#imported.get(name) ?? name;
  }

  /** Counts what a config has in common with a state, less what it has that the state lacks. */
  #likeness(config: Node | undefined, state: AnyStateNode): number {
    const entries = this.#resolver.entries(config);
    const id = this.#resolver.keyOf(entries.get('id'));
    let score = id === undefined ? 0 : id === state.id ? 5 : -5;
    for (const event of this.#resolver.entries(entries.get('on')).keys()) {
      score += state.transitions.has(event) ? 1 : -1;
    }
    for (const [key, child] of this.#resolver.entries(entries.get('states'))) {
      score += Object.hasOwn(state.states, key)
        ? 1 + this.#likeness(child, state.states[key]!)
        : -1;
    }
    return score;
  }

  /** A call and those that it is chained to: `setup(…).extend(…).createMachine(…)`, from the last. */
  #chain(node: Node | undefined): Call[] {
    const [call] = this.#resolver.origins(node);
    return isCall(call)
      ? [call, ...this.#resolver.once(call, () => this.#chain(receiverOf(call)))]
      : [];
  }

  #declared(machine: Call, part: keyof typeof POSITIONS): DeclaredType | undefined {
    for (const call of this.#chain(machine)) {
      const [types] = this.#resolver.property(call.arguments[0], 'types');
      const position = POSITIONS[part][call === machine ? 'createMachine' : 'setup'];
      const type = fieldOf(this.#types.of(types), part) ?? this.#types.argumentsOf(call)[position];
      if (type) return type;
    }
    return undefined;
  }

  #outputs(machine: Call): Map<string, DeclaredType> {
    const resolver = this.#resolver;
    const outputs = new Map<string, DeclaredType>();
    const add = (name: string | undefined, type: DeclaredType | undefined): void => {
      if (name !== undefined && type && type.kind !== 'unknown') outputs.set(name, type);
    };
    const provided = resolver.scopes.nodes
      .filter(isCall)
      .filter((call) => calleeOf(call) === 'provide' && this.#chain(call).includes(machine));
    const chain = this.#chain(machine).reverse();
    for (const holder of [...chain, ...provided].flatMap((call) => call.arguments)) {
      for (const [name, logic] of resolver.entries(resolver.property(holder, 'actors')[0])) {
        // What `provide` puts in an actor's place must have the type that `setup` gave it.
        if (!outputs.has(name)) add(name, this.#outputOf(logic));
      }
    }
    const named = new Map(outputs);
    const outputOf = (src: Node | undefined): DeclaredType =>
      named.get(resolver.keyOf(src) ?? '') ?? this.#outputOf(src);

    const visit = (config: Node | undefined, state: AnyStateNode): void => {
      const [invoke] = resolver.property(config, 'invoke');
      const isList = resolver.origins(invoke)[0]?.type === 'ArrayExpression';
      const written = isList ? resolver.items(invoke) : [invoke];
      for (const [index, { id, src }] of state.invoke.entries()) {
        const name = typeof src === 'string' ? src : undefined;
        const type = named.get(name ?? '') ?? outputOf(resolver.property(written[index], 'src')[0]);
        add(id, type);
        add(name, type);
      }
      const children = resolver.entries(resolver.property(config, 'states')[0]);
      for (const [key, child] of Object.entries(state.states)) visit(children.get(key), child);
    };
    visit(machine.arguments[0], this.#machine.root);

    for (const [node] of chain.flatMap((call) => [...walk(call)])) {
      if (!isCall(node) || !/^spawn(Child)?$/.test(calleeOf(node) ?? '')) continue;
      add(
        resolver.keyOf(resolver.property(node.arguments[1], 'id')[0]),
        outputOf(node.arguments[0]),
      );
    }
    return outputs;
  }

  #outputOf(logic: Node | undefined): DeclaredType {
    const call = this.#chain(logic).find((link) => calleeOf(link) !== 'provide');
    if (call && this.#nameOf(call) === 'fromPromise') {
      return this.#types.argumentsOf(call)[0] ?? this.#types.returnedBy(call.arguments[0]);
    }
    if (!call || this.#nameOf(call) !== 'createMachine') return UNKNOWN;
    const written = this.#results(this.#resolver.property(call.arguments[0], 'output')[0]);
    return this.#declared(call, 'output') ?? union(written.map((node) => this.#types.of(node)));
  }

  /** XState takes a value, or a function that returns one, in the same place. */
  #results(node: Node | undefined): Node[] {
    const functions = this.#resolver.functions(node);
    return functions.length > 0 ? functions.flatMap(returnsOf) : node ? [node] : [];
  }
}

function fieldOf(type: DeclaredType, name: string): DeclaredType | undefined {
  return type.kind === 'object' ? type.fields.get(name) : undefined;
}

function payloadsOf(events: DeclaredType): Map<string, DeclaredType> {
  const payloads = new Map<string, DeclaredType>();
  for (const event of optionsOf(events)) {
    const payload = object(fieldsOf(event).filter(([name]) => name !== 'type'));
    for (const type of literalsOf(indexed(event, literal('type'))).map(String)) {
      const earlier = payloads.get(type);
      payloads.set(type, earlier ? union([earlier, payload]) : payload);
    }
  }
  return payloads;
}
