// Breaks a machine's source text, one change at a time. It shares no code with `hawser paths`.
import { parseSync, Visitor } from 'oxc-parser';

const isString = (node) => node?.type === 'Literal' && typeof node.value === 'string';

/** Looks through parentheses, `as` and `satisfies`. */
const unwrap = (node) =>
  /^(Parenthesized|TSAs|TSSatisfies)Expression$/.test(node?.type) ? unwrap(node.expression) : node;

const keyOf = ({ key }) => String(key.name ?? key.value);
const propertiesOf = (node) => (node?.properties ?? []).filter(({ type }) => type === 'Property');
const property = (node, key) => propertiesOf(node).find((each) => keyOf(each) === key);
const valueOf = (node, key) => unwrap(property(node, key)?.value);

/** XState takes one thing or an array of them in most places. */
const listOf = (node) =>
  node?.type === 'ArrayExpression' ? node.elements.map(unwrap) : node ? [node] : [];

/** The argument of the `createMachine` call that ends last: earlier ones are its children. */
function findConfig(file, source) {
  const calls = [];
  new Visitor({
    CallExpression(call) {
      if ((call.callee.name ?? call.callee.property?.name) === 'createMachine') calls.push(call);
    },
  }).visit(parseSync(file, source).program);
  const config = unwrap(calls.toSorted((a, b) => a.end - b.end).at(-1)?.arguments[0]);
  if (config?.type === 'ObjectExpression') return config;
  throw new Error(`${file} must pass an object literal to createMachine.`);
}

/** A state and all the states inside it. */
function readStates(node, parent, key) {
  const state = { node, parent, key, id: valueOf(node, 'id')?.value, children: [] };
  parent?.children.push(state);
  const inner = propertiesOf(valueOf(node, 'states'));
  return [state, ...inner.flatMap((each) => readStates(unwrap(each.value), state, keyOf(each)))];
}

function transitionsOf({ node }) {
  const tables = ['on', 'after'].flatMap((key) => propertiesOf(valueOf(node, key)));
  const invoked = listOf(valueOf(node, 'invoke')).flatMap((invoke) =>
    ['onDone', 'onError', 'onSnapshot'].map((key) => valueOf(invoke, key)),
  );
  return [
    ...tables.map(({ value }) => unwrap(value)),
    ...invoked,
    valueOf(node, 'always'),
    valueOf(node, 'onDone'),
  ].flatMap(listOf);
}

const addressOf = ({ parent, key, id }) =>
  parent ? `${addressOf(parent)}.${key}` : `#${id ?? '(machine)'}`;

function resolveTarget(target, source, states) {
  const [first, ...rest] = target.split('.');
  const childOf = (state, key) => state?.children.find((child) => child.key === key);
  if (first === '') return rest.reduce(childOf, source);
  if (!first.startsWith('#')) return [first, ...rest].reduce(childOf, source.parent);
  const start = states.find((state) => `#${state.id}` === first || addressOf(state) === first);
  return rest.reduce(childOf, start);
}

/** The next sibling, going round, or else the parent's. A history state may lead back, so is skipped. */
function neighbourOf(state) {
  if (!state?.parent) return undefined;
  const { children } = state.parent;
  const index = children.indexOf(state);
  const others = [...children.slice(index + 1), ...children.slice(0, index)];
  const other = others.find(({ node }) => valueOf(node, 'type')?.value !== 'history');
  return other ?? neighbourOf(state.parent);
}

/** Returns how many transitions the source declares, and every mutant of it. */
export function mutate(file, source) {
  const states = readStates(findConfig(file, source));
  const mutants = [];
  const quote = ({ start, end }) => source.slice(start, end).replace(/\s+/g, ' ').slice(0, 70);

  function add(kind, { start, end }, replacement, change) {
    const line = source.slice(0, start).split('\n').length;
    const text = source.slice(0, start) + replacement + source.slice(end);
    mutants.push({ kind, line, change, source: text });
  }

  function removeActions(owner, key) {
    const found = property(owner, key);
    if (!found) return;
    const value = unwrap(found.value);
    if (value.type !== 'ArrayExpression') add('action', found, '...{}', `removed ${quote(value)}`);
    else for (const each of value.elements) add('action', each, '...[]', `removed ${quote(each)}`);
  }

  function changeTarget(target, state) {
    const other = neighbourOf(resolveTarget(target.value, state, states));
    if (!other) return;
    const address = addressOf(other);
    add('target', target, JSON.stringify(address), `${target.value} became ${address}`);
  }

  for (const state of states) {
    removeActions(state.node, 'entry');
    removeActions(state.node, 'exit');
    removeActions(valueOf(state.node, 'initial'), 'actions');
    for (const transition of transitionsOf(state)) {
      const targets = listOf(isString(transition) ? transition : valueOf(transition, 'target'));
      for (const target of targets.filter(isString)) changeTarget(target, state);
      const guard = property(transition, 'guard');
      if (guard) add('guard', guard, '...{}', `removed ${quote(guard.value)}`);
      removeActions(transition, 'actions');
    }
  }
  return {
    transitions: states.flatMap(transitionsOf).length,
    mutants: mutants.toSorted((a, b) => a.line - b.line),
  };
}
