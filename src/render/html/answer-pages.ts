/** Ten thousand answers would make a page that no phone opens, so those past a limit go to further pages. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../folder/file-names.js';
import type { UserFolder } from '../folder/user-folder.js';
import { ASSETS, render } from './templates.js';

const FOLDER = 'report-pages';
const MAIN_PAGE = { jobs: 1000, characters: 12_000_000 };
const FURTHER_PAGE = { jobs: 50, characters: 500_000 };

interface Panel {
  name: string;
  body: string;
}

export class AnswerPages {
  /** The page that is being filled. 0 is the report itself. */
  #number = 0;
  #jobs = 0;
  #characters = 0;
  #panels: Panel[] = [];

  constructor(
    private readonly folder: UserFolder,
    private readonly title: string,
  ) {}

  get areUsed(): boolean {
    return this.#number > 0;
  }

  /** The address of the page that takes this job, which is empty for the report itself. */
  async place(panel: Panel): Promise<string> {
    const limit = this.areUsed ? FURTHER_PAGE : MAIN_PAGE;
    if (this.#jobs >= limit.jobs || this.#characters >= limit.characters) await this.#turnPage();
    this.#jobs += 1;
    this.#characters += panel.body.length;
    if (!this.areUsed) return '';
    this.#panels.push(panel);
    return nameOf(this.#number);
  }

  /** Writes the last page, and removes those that a larger report left in the folder. */
  async finish(): Promise<void> {
    await this.#write();
    for (let stale = this.#number + 1; existsSync(join(this.folder.path, nameOf(stale))); stale++)
      await this.folder.remove(nameOf(stale));
  }

  async #turnPage(): Promise<void> {
    await this.#write();
    this.#number += 1;
    this.#jobs = 0;
    this.#characters = 0;
    this.#panels = [];
  }

  async #write(): Promise<void> {
    if (!this.areUsed) return;
    const back = `../${FILES.page}`;
    const html = render('answers', { ...ASSETS, title: this.title, back, panels: this.#panels });
    await this.folder.write(nameOf(this.#number), html);
  }
}

function nameOf(number: number): string {
  return `${FOLDER}/${number}.html`;
}
