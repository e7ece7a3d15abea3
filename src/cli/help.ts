/** The order of `--help`: commands and options by purpose, the common ones first, and an example of each command. */
import { type Command, Option } from 'commander';

/** Under each heading, names in the order in which they are shown. */
type Groups = Record<string, string[]>;

const COMMAND_GROUPS: Groups = {
  'Research:': ['batch', 'run', 'find', 'ask', 'schedule'],
  'Read the results:': ['ls', 'show', 'wait', 'report', 'history'],
  'Check and improve them:': ['check', 'repair', 'correct', 'audit'],
  'Steer work that has begun:': ['resume', 'cancel', 'approve', 'deny'],
  'Money and storage:': ['spend', 'prune'],
  'Set up and serve:': ['doctor', 'mcp', 'worker', 'up', 'down', 'help'],
};

/** The options that several commands share. A command's own options are the most important, so they come first. */
const OPTION_GROUPS: Groups = {
  'What to research:': [
    'column',
    'template',
    'key',
    'check',
    'repair',
    'deep',
    'review-plan',
    'min-words',
    'min-sources',
    'attach',
    'domains',
    'block-domains',
    'model',
    'file',
  ],
  'Results:': ['out', 'json', 'text', 'webhook'],
  'Try it first:': ['dry-run', 'first', 'demo'],
  'Money and limits:': [
    'budget',
    'max-cost',
    'economy',
    'yes',
    'concurrency',
    'wall-budget',
    'max-continuations',
    'max-total-tokens',
  ],
  'Earlier answers:': ['max-age', 'since', 'again', 'reuse', 'id'],
  'Your own tools:': ['tools', 'mcp', 'allow-env'],
  'Where and how it runs:': ['detach', 'task-queue', 'here', 'tag', 'preview', 'quiet', 'help'],
};

/** A short list is read faster without headings. */
const MOST_UNGROUPED_OPTIONS = 12;

/** What follows each command's name. */
const EXAMPLES: Record<string, string[]> = {
  batch: [
    'companies.xlsx --column "ceo: Who runs it?" --check --budget 20 --out results',
    'companies.csv --template "What is new at {{company}}?" --first 3',
  ],
  run: ['"What changed in EU battery rules this year?" --check', '- --deep --out report < brief.md'],
  find: ['"Makers of sodium-ion cells" --require "Has a plant in Europe" --out makers'],
  ask: ['ID "Which of these apply from 2027?"'],
  schedule: ['add nightly companies.csv --cron "0 4 * * *" --column "news: What is new?" --budget 20'],
  'schedule add': ['nightly companies.csv --cron "0 4 * * *" --column "news: What is new?" --budget 20'],
  'schedule update': ['nightly --budget 30'],
  'schedule ls': ['--json'],
  'schedule trigger': ['nightly'],
  'schedule pause': ['nightly'],
  'schedule unpause': ['nightly'],
  'schedule rm': ['nightly'],
  ls: ['--status interrupted'],
  show: ['ID --follow'],
  wait: ['ID --timeout 30m --json'],
  report: ['ID --out results'],
  history: ['ID Alder'],
  check: ['ID --max-cost 8'],
  repair: ['ID --column ceo'],
  correct: ['ID results/results.xlsx'],
  audit: ['ID --sample 30 --out sample.xlsx', 'ID sample.xlsx'],
  resume: ['ID --max-cost 10', '--all'],
  cancel: ['ID'],
  approve: ['ID --by Dana'],
  deny: ['ID --reason "Leave out the prices"'],
  spend: ['--by day --within 30d'],
  'spend cap': ['200 --tag legal'],
  prune: ['--older-than 90d --dry-run'],
  doctor: ['--task-queue longhaul'],
  mcp: ['--budget 20 --folder .'],
  worker: ['--task-queue longhaul --health 8080'],
  up: [''],
  down: [''],
};

/** Call it once every command is defined. */
export function arrangeHelp(parent: Command, path: string[] = []): void {
  parent.configureHelp({
    // Nearly every command has options, so the list need not say so.
    subcommandTerm: (command) =>
      `${command.name()} ${command.usage().replace('[options]', '').trim()}`.trim(),
    groupItems<Item extends Command | Option>(_: Item[], items: Item[]): Map<string, Item[]> {
      if (items[0] instanceof Option)
        return grouped(items, 'Options:', items.length > MOST_UNGROUPED_OPTIONS ? OPTION_GROUPS : {});
      return grouped(items, 'Commands:', path.length === 0 ? COMMAND_GROUPS : {});
    },
  });
  for (const command of parent.commands) {
    const names = [...path, command.name()];
    const examples = (EXAMPLES[names.join(' ')] ?? []).map((rest) =>
      ['  longhaul', ...names, rest].join(' ').trimEnd(),
    );
    if (examples.length > 0) command.addHelpText('after', ['\nFor example:', ...examples].join('\n'));
    arrangeHelp(command, names);
  }
}

function grouped<Item extends Command | Option>(
  items: Item[],
  rest: string,
  groups: Groups,
): Map<string, Item[]> {
  const nameOf = (item: Item): string => item.name().replace(/^no-/, '');
  const known = Object.values(groups).flat();
  const all = new Map([[rest, items.filter((item) => !known.includes(nameOf(item)))]]);
  for (const [heading, names] of Object.entries(groups))
    all.set(
      heading,
      names.flatMap((name) => items.filter((item) => nameOf(item) === name)),
    );
  return new Map([...all].filter(([, shown]) => shown.length > 0));
}
