// One durable run in this process. Kill it and start it again, and it resumes.
//   npx --no jiti examples/script.ts "What is the outlook for sodium-ion cells?"
import { connect } from 'longhaul';
import { localWorker } from 'longhaul/worker';
import { z } from 'zod';
import tools from './tools.js';

const longhaul = await connect({ worker: localWorker({ tools }), onNotice: console.error });
try {
  const run = await longhaul.start({
    prompt: process.argv[2] ?? 'What changed in EU battery rules this year?',
    outputSchema: z.object({ headline: z.string() }),
    limits: { maxCostUsd: 2 },
  });
  for await (const event of run.progress()) if (event.type === 'query') console.error(event.query);

  const result = await run.result();
  if (result.status === 'completed') console.log(`# ${result.output.headline}\n\n${result.markdown}`);
  else console.error(`The run is ${result.status}. See: longhaul show ${result.id}`);
} finally {
  await longhaul.close();
}
