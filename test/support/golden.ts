import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { Worker } from '@temporalio/worker';
import { historiesOf } from './library.js';

/** The tools that the golden runs were frozen with. */
export const GOLDEN_TOOLS = [
  { name: 'echo', input_schema: { type: 'object' }, run: () => 'echoed' },
  { name: 'send', input_schema: { type: 'object' }, run: () => 'sent', durability: { approval: true } },
];

/** Where this version's golden files go. */
export const NEW_GOLDEN = join('test/golden', JSON.parse(readFileSync('package.json', 'utf8')).version);

/** The folders with this name, of each release that has one. */
export const goldenFolders = (name) =>
  readdirSync('test/golden')
    .map((release) => join('test/golden', release, name))
    .filter((folder) => existsSync(folder));

/** As JSON, without the names and paths of the machine that made it. */
export const anonymous = (value) =>
  JSON.stringify(value, (key, item) => (['identity', 'stackTrace'].includes(key) ? undefined : item));

export async function saveHistories(folder, ids) {
  mkdirSync(join(folder, 'histories'), { recursive: true });
  for (const id of ids) {
    for (const [index, history] of (await historiesOf(id)).entries()) {
      // A colon cannot be in a file name on Windows.
      const path = join(folder, 'histories', `${encodeURIComponent(id)}~${index + 1}.json`);
      writeFileSync(path, anonymous(JSON.parse(historyToJSON(history))));
    }
  }
}

export const historiesIn = (folder) =>
  readdirSync(join(folder, 'histories')).map((name) => ({
    workflowId: decodeURIComponent(name.replace(/(~\d+)?\.json$/, '')),
    history: JSON.parse(readFileSync(join(folder, 'histories', name), 'utf8')),
  }));

/** For each history, why it does not replay, or undefined. */
export async function replayErrors(histories) {
  const errors = [];
  const workflowBundle = { codePath: 'dist/workflow-bundle.js' };
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories))
    errors.push(error && `${workflowId}: ${error.message}`);
  return errors;
}
