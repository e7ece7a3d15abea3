import type { Item } from '../../core/job/list.js';
import { FILES } from '../folder/file-names.js';
import { passageUrl, webUrl } from '../links.js';
import type { ReportJob } from '../report-job.js';
import { disputesOf } from '../trouble.js';
import type { UserFolder } from '../folder/user-folder.js';
import type { JobFile } from '../report.js';
import type { SheetCell } from './values.js';
import { writeSheet } from './workbook.js';

/** `list.csv` and `list.xlsx`, which are batch files. Only a run of `find` has them. */
export class ListFiles implements JobFile {
  #items: Item[] | undefined;

  constructor(private readonly folder: UserFolder) {}

  get isFound(): boolean {
    return this.#items !== undefined;
  }

  add({ details }: ReportJob): Promise<void> {
    this.#items = details?.result?.items;
    return Promise.resolve();
  }

  async finish(): Promise<void> {
    if (!this.#items) return;
    const isChecked = this.#items.some(({ verdict }) => verdict !== null);
    const titles = ['name', 'url', ...(isChecked ? ['verdict'] : []), 'quote', 'source'];
    const rows = this.#items.map((item) => rowOf(item, isChecked));
    const plan = { name: 'List', columns: titles.map((title) => ({ title })) };
    for (const name of [FILES.listCsv, FILES.listWorkbook]) await writeSheet(this.folder, name, plan, rows);
  }
}

/** The quote of a contradicted item is the passage that contradicts it. */
function rowOf(item: Item, isChecked: boolean): SheetCell[] {
  const { name, url, verdict, evidence } = item;
  const [shown = evidence[0]] = disputesOf([{ ...item, text: name }]);
  const checked: SheetCell = { value: verdict, look: verdict === 'supported' ? undefined : 'doubt' };
  return [
    { value: name },
    { value: url, link: webUrl(url ?? '') },
    ...(isChecked ? [checked] : []),
    { value: shown?.quote ?? null },
    { value: shown?.url ?? null, link: shown && passageUrl(shown) },
  ];
}
