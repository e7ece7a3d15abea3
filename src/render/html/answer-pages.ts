/** Ten thousand answers would make a page that no phone opens, so those past a limit go to further pages. */
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { writeWhole } from '../whole-file.js';
import { ASSETS, render } from './templates.js';

const FOLDER = 'report-pages';
const MAIN_PAGE = { jobs: 1000, characters: 12_000_000 };
const FURTHER_PAGE = { jobs: 50, characters: 500_000 };

export class AnswerPages {
  /** The page that is being filled. 0 is the report itself. */
  #number = 0;
  #jobs = 0;
  #characters = 0;
  #bodies: string[] = [];

  constructor(
    private readonly reportPath: string,
    private readonly title: string,
  ) {}

  get areUsed(): boolean {
    return this.#number > 0;
  }

  /** The address of the page that takes this job, which is empty for the report itself. */
  async place(body: string): Promise<string> {
    const limit = this.areUsed ? FURTHER_PAGE : MAIN_PAGE;
    if (this.#jobs >= limit.jobs || this.#characters >= limit.characters) await this.#turnPage();
    this.#jobs += 1;
    this.#characters += body.length;
    if (!this.areUsed) return '';
    this.#bodies.push(body);
    return `${FOLDER}/${this.#number}.html`;
  }

  /** Writes the last page, and removes those that a larger report left in the folder. */
  async finish(): Promise<void> {
    await this.#write();
    for (let stale = this.#number + 1; existsSync(this.#path(stale)); stale++) await rm(this.#path(stale));
  }

  async #turnPage(): Promise<void> {
    await this.#write();
    this.#number += 1;
    this.#jobs = 0;
    this.#characters = 0;
    this.#bodies = [];
  }

  async #write(): Promise<void> {
    if (!this.areUsed) return;
    const path = this.#path(this.#number);
    await mkdir(dirname(path), { recursive: true });
    const back = `../${basename(this.reportPath)}`;
    await writeWhole(path, render('answers', { ...ASSETS, title: this.title, back, bodies: this.#bodies }));
  }

  #path(number: number): string {
    return join(dirname(this.reportPath), FOLDER, `${number}.html`);
  }
}
