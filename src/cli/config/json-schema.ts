import { z } from 'zod';
import { bundledAdapters } from './bundled.ts';
import { fileSchema } from './schema.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const PLACEHOLDER: JsonSchema = { type: 'string', pattern: '\\$\\{.+\\}' };

/** Widens each scalar to what the loader takes: a placeholder, a blank, or a number as text. */
function widen({ jsonSchema: node, path }: { jsonSchema: JsonSchema; path: unknown[] }): void {
  if (path.includes('propertyNames')) return;
  if (!['string', 'number', 'integer', 'boolean'].includes(String(node.type))) return;
  const { description, default: fallback, ...strict } = node;
  for (const key of Object.keys(strict)) delete node[key];
  const isFreeText = strict.type === 'string' && !strict.enum && !strict.format;
  const others: JsonSchema[] = isFreeText ? [{ type: 'number' }] : [];
  Object.assign(node, { description, default: fallback });
  node.anyOf = [strict, ...others, { type: 'null' }, PLACEHOLDER];
}

function convert(schema: z.ZodType): JsonSchema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override: widen,
  });
  return converted;
}

/** An option may be given at the top or in an entry of `endpoints`, so it is required in neither. */
function withEndpoints({ required: _required, ...options }: JsonSchema): JsonSchema {
  const endpoints: JsonSchema = {
    description: 'One entry for each account. Its keys replace the shared ones.',
    type: 'array',
    items: { ...options, required: ['name'] },
  };
  return { ...options, properties: { ...options.properties, endpoints } };
}

/** The config file's JSON Schema, for editors. It is published as `hawser.schema.json`. */
export async function configJsonSchema(): Promise<JsonSchema> {
  const bundled: Record<string, JsonSchema> = {};
  for (const [name, load] of Object.entries(bundledAdapters)) {
    bundled[name] = withEndpoints(convert((await load()).adapter.schema as z.ZodType));
  }
  const module: JsonSchema = { type: 'string', description: 'A file or package with an adapter.' };
  const root = convert(fileSchema);
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Hawser configuration',
    ...root,
    patternProperties: { '^x-': { description: 'Ignored. A place for YAML anchors.' } },
    properties: {
      $schema: { type: 'string' },
      ...root.properties,
      adapters: {
        description: 'The options of each adapter, by its name.',
        type: 'object',
        minProperties: 1,
        properties: bundled,
        additionalProperties: { type: 'object', required: ['module'], properties: { module } },
      },
    },
  };
}
