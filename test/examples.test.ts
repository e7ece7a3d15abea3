import { resolve } from 'node:path';
import { it } from 'vitest';
import { BIN } from './support/cli.js';
import { exampleChecks } from './support/examples.js';

for (const [name, check] of Object.entries(exampleChecks(resolve('.'), BIN))) it(name, check);
