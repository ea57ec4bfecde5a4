/** Mutants that behave exactly as their chart does: by chart, then by id, with the reason. */
export const equivalents: Record<string, Record<string, string>> = {};
