// The fresh process in which one contestant runs once.
const [module, settings] = process.argv.slice(2);
process.on('disconnect', () => process.exit(1));

const { default: run } = await import(`../contestants/${module}.mjs`);
const result = await run(JSON.parse(settings));
process.send({ result }, () => process.exit());
