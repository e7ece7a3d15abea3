import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { writePage } from '../src/render/html/page.js';
import { UserFolder } from '../src/render/user-folder.js';
import { blocks } from '../src/testing/blocks.js';
import {
  attempt,
  CONTRADICTED,
  ordinaryJobs,
  reportJob,
  reportOf,
  RULES,
  troubledJobs,
  written,
} from './fixtures/reports.js';
import { scratchFile } from './fixtures/scratch-files.js';
import { chromiumPath, openBrowser } from './support/browser.js';

if (!chromiumPath) console.warn('Chromium is not on PATH, so the report is not tested in a browser.');

describe.skipIf(!chromiumPath)('the report in Chromium', () => {
  let browser;
  beforeAll(async () => {
    browser = await openBrowser();
  }, 60_000);
  afterAll(() => browser?.close());

  async function open(report, options = {}) {
    const page = await browser.newPage({ viewport: { width: 375, height: 800 }, offline: true, ...options });
    onTestFinished(() => page.close());
    const path = scratchFile('report.html', '');
    await UserFolder.use(dirname(path), (folder) => writePage(report, folder, 'report.html'));
    const url = pathToFileURL(path).href;
    const noise = [];
    page.on('request', (request) => request.url() === url || noise.push(request.url()));
    page.on('console', (message) => noise.push(message.text()));
    await page.goto(url);
    return { page, noise };
  }
  const expandAll = (page) =>
    page.$$eval('details', (all) => all.forEach((details) => (details.open = true)));
  const shownKeys = (page) =>
    page.$$eval('.job:not([hidden]) .cell-job b', (all) => all.map((key) => key.textContent));
  const pageWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth);

  function reportFullOf(text, markdown) {
    const options = {
      id: text,
      title: text,
      query: text,
      text: markdown,
      job: { vars: { text } },
      result: {
        ...written(
          [
            blocks.text(markdown),
            blocks.text(`\n\n${text}`, [{ url: `http://127.0.0.1/${text}`, title: text }]),
          ],
          {
            verdicts: [{ verdict: 'contradicted', passage: text, note: text }],
          },
        ),
        notes: [{ kind: 'text', text }],
        output: { text },
        error: text,
        message: text,
        files: [{ name: text, bytes: 1 }],
      },
      details: {
        model: text,
        prompt: text,
        url: `javascript:${text}`,
        failedLookups: [{ query: text, errorCode: text }],
        attempts: [attempt('lost', 50, text)],
      },
    };
    const jobs = [
      'completed',
      'failed',
      'aborted',
      'refused',
      'needs_approval',
      'interrupted',
      'not_started',
    ].map((status) => reportJob(text, { ...options, status, reason: text }));
    const url = `http://127.0.0.1/${text}`;
    return reportOf(jobs, {
      id: text,
      title: text,
      status: text,
      notes: [{ kind: 'text', text }],
      nextCommand: text,
      url,
    });
  }

  it('shows hostile text as text, and requests nothing', async () => {
    const html = `"'></title></pre><img src="http://127.0.0.1:9/a"><script>document.title=1</script>`;
    const markdown = [
      html,
      '![picture](http://127.0.0.1:9/b) [run](javascript:alert(1)) [file](file:///a) [near](//127.0.0.1/c)',
      '<data:text/html,a> [![nested](data:image/png;base64,AA)](#jobs)',
      '# Needs attention',
      '```"><img src=x>\ncode\n```',
    ].join('\n\n');
    const { page, noise } = await open(reportFullOf(html, markdown));
    await expandAll(page);

    expect(await page.locator('img, iframe, link, object, form, [style]').count()).toBe(0);
    expect(await page.locator('script').count()).toBe(1);
    expect(await page.locator('.answer p').first().textContent()).toBe(html);
    expect(await page.locator('h1').count()).toBe(1);
    const links = await page.$$eval('a', (all) => all.map((a) => `${a.getAttribute('href')} ${a.rel}`));
    expect(links.filter((link) => !/^(#[\w-]+ |http:\/\/127.* noreferrer)$/.test(link))).toEqual([]);
    expect(noise).toEqual([]);
  });

  it('has a policy that stops a script, should one ever get in', async () => {
    const { page } = await open(reportOf(ordinaryJobs(1)));
    await expect(page.addScriptTag({ content: 'document.title = "ran"' })).rejects.toThrow(
      /Content Security/,
    );
  });

  it('fits a phone, however long its words, tables and code are', async () => {
    const word = 'W'.repeat(200);
    const markdown = `${word}\n\n    ${word}\n\n${'|column'.repeat(30)}|\n${'|-'.repeat(30)}|\n\n${'> '.repeat(18)}a`;
    const { page } = await open(reportFullOf(word, markdown));
    await expandAll(page);
    expect(await pageWidth(page)).toBe(375);
  });

  it('leads from what needs attention to the marked, unfinished text, without JavaScript', async () => {
    const { page } = await open(reportOf(troubledJobs()), { javaScriptEnabled: false });
    expect(await page.locator('h2').allTextContents()).toEqual(['Needs attention 5', 'Jobs 6', 'Totals']);
    expect(await page.locator('.tools').isVisible()).toBe(false);
    expect(await page.locator('.unfinished').isVisible()).toBe(false);
    await page.locator('#attention a', { hasText: 'runaway' }).click();
    await page.locator('#job-2 .unfinished').waitFor();
    expect(await page.locator('#job-2 .mark').first().innerText()).toMatch(/^Unfinished/);
    expect(await page.locator('#job-2 .answer').count()).toBe(0);
  });

  const checkedRun = () => reportOf([reportJob('a', { result: CONTRADICTED })], { kind: 'run' });

  it.each([
    ['mouse', (reference) => reference.click()],
    ['touch', (reference) => reference.tap()],
    ['keyboard', (reference) => reference.press('Enter')],
  ])('opens the passage of a reference by %s, without JavaScript', async (_, use) => {
    const { page } = await open(checkedRun(), { javaScriptEnabled: false, hasTouch: true });
    const passage = page.locator('.evidence').first();
    expect(await passage.isVisible()).toBe(false);
    await use(page.locator('.reference').first());
    expect(await passage.innerText()).toMatch(
      /^Labels come first, and audits a year later.\s+\[1\] The rules\s+supported/,
    );
    const box = await passage.boundingBox();
    expect([box.x >= 0, box.x + box.width <= 375]).toEqual([true, true]);
    const link = passage.locator('a');
    expect(await link.getAttribute('href')).toMatch(/rules#:~:text=Labels%20come%20first/);
    expect(await link.getAttribute('target')).toBe('_blank');
  });

  it('opens a single run with its answer, and prints it with its references', async () => {
    const { page } = await open(checkedRun());
    expect(await page.locator('h1').innerText()).toMatch(/^What changed for a/);
    expect(await page.locator('main > :first-child .answer').innerText()).toMatch(
      /audit\[2\] contradicted\./,
    );
    expect(await page.locator('article .facts').innerText()).toMatch(
      /1 of 2 claims supported[^]*checked by claude-haiku-5-5 for \$0.02/,
    );
    await page.emulateMedia({ media: 'print' });
    const printed = await page.locator('body').innerText();
    expect(printed).toMatch(/two steps\[1\][^]*The rules\nNotes/);
    expect(printed).not.toMatch(/Totals|Timeline|Temporal/i);
    expect(await page.$eval('.sources a', (a) => getComputedStyle(a, '::after').content)).toContain(
      RULES.url,
    );
  });

  it('puts a contradicted claim first, beside its passage, and equal troubles in one entry', async () => {
    const refusals = Array.from({ length: 8 }, (_, n) => reportJob(`no-${n}`, { status: 'refused' }));
    const waiting = reportJob('mail', {
      status: 'needs_approval',
      result: { pending: [{ name: 'send', input: { to: 'all' } }] },
      details: { nextCommand: 'longhaul approve night-mail' },
    });
    const { page } = await open(
      reportOf([...refusals, waiting, reportJob('wrong', { result: CONTRADICTED })]),
    );
    expect(await page.locator('.subject').innerText()).toContain('1 of 2 claims supported');
    expect(await page.locator('.attention > li').allInnerTexts()).toEqual([
      expect.stringMatching(/^contradicted[^]*needs an audit[^]*No audit is needed for the second step/),
      expect.stringMatching(/send {"to":"all"}[^]*longhaul approve night-mail\s+longhaul deny night-mail/),
      expect.stringMatching(/^refused\s+8 jobs/),
    ]);
  });

  it('searches, filters, sorts and expands 300 jobs that are labelled by their variables', async () => {
    const jobs = Array.from({ length: 300 }, (_, n) =>
      reportJob(`${n + 1}`, {
        title: 'The same long template…',
        costUsd: n === 6 ? 0.09 : 0.39,
        job: { vars: { company: n === 41 ? 'Zürich AG' : `Firm ${n}` }, ...(n === 9 && { reused: true }) },
        details: { prompt: 'The same long template, to its very end.' },
        ...{
          4: { status: 'refused' },
          7: { result: CONTRADICTED },
          8: { text: `${'Words. '.repeat(99)}Needle` },
        }[n],
      }),
    );
    const { page, noise } = await open(reportOf(jobs), { viewport: { width: 1200, height: 800 } });
    for (const [words, keys] of [
      ['zurich ag', ['42']],
      ['NEEDLE', ['9']],
    ]) {
      await page.getByRole('searchbox').fill(words);
      expect(await shownKeys(page)).toEqual(keys);
    }
    expect(await page.locator('output').innerText()).toBe('1 of 300 jobs');
    await page.locator('.tools button').click();
    expect(await page.locator('.job[open] .question').allTextContents()).toEqual([
      'The same long template, to its very end.',
    ]);

    // A link from "Needs attention" clears what would hide its job.
    await page.locator('#attention a[href="#job-5"]').click();
    await page.locator('#job-5').waitFor();
    for (const [filter, choice, keys] of [
      ['status', 'refused', ['5']],
      ['status', 'reused', ['10']],
      ['verdict', 'contradicted', ['8']],
    ]) {
      const select = page.locator(`[aria-label="Filter by ${filter}"]`);
      await select.selectOption({ label: choice });
      expect(await shownKeys(page)).toEqual(keys);
      await select.selectOption('');
    }
    const sortBy = async (column) => {
      await page.locator(`.job-head .cell-${column}`).click();
      return (await shownKeys(page)).slice(0, 2);
    };
    expect(await sortBy('cost')).toEqual(['7', '1']);
    expect((await page.locator('.job .cell-cost').allTextContents()).slice(0, 2)).toEqual(['$0.09', '$0.39']);
    expect([await sortBy('job'), await sortBy('job')]).toEqual([
      ['1', '2'],
      ['300', '299'],
    ]);
    expect(noise).toEqual([]);
  });

  it('finds one of 10,000 jobs, opens it on a further page, and comes back to the same search', async () => {
    const { page } = await open(reportOf(ordinaryJobs(10_000)));
    const count = (selector) => page.evaluate((each) => document.querySelectorAll(each).length, selector);
    expect([await count('.job-row'), await count('.answer'), await pageWidth(page)]).toEqual([
      10_000, 1000, 375,
    ]);
    await page.fill('.tools input', 'topic-9876');
    await page.click('.job:not([hidden]) a');
    expect(await page.locator('article:target').innerText()).toMatch(/topic-9876[^]*two steps/);
    await page.goBack();
    await expect.poll(() => shownKeys(page)).toEqual(['topic-9876']);
  });

  it('puts failed attempts between the segments, with repeats as one row', async () => {
    const { page } = await open(reportOf(troubledJobs().slice(0, 1)));
    expect(await page.locator('.timeline li > :first-child').allTextContents()).toEqual([
      '1. pause_turn',
      'Rejected attempt × 2',
      'Lost attempt',
      '2. pause_turn',
      '3. end_turn',
    ]);
  });

  it('adds up the totals and says when the budget was passed', async () => {
    const { page } = await open(reportOf([reportJob('a'), reportJob('b')], { budgetUsd: 0.5 }));
    const values = await page.locator('.value').allInnerTexts();
    expect(values).toEqual(['$0.80', '2', '65.4K', '12', '60%', '0']);
    expect(await page.locator('#totals').innerText()).toMatch(
      /\$0.30 over the budget of \$0.50[^]*saved \$0.50/,
    );
  });

  it('follows the light or dark setting', async () => {
    const { page } = await open(reportOf(ordinaryJobs(1)));
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await background()).toBe('rgb(246, 245, 241)');
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).toBe('rgb(19, 21, 25)');
  });

  it.each([2, 12, 200])('draws readable charts and lists every job of %i', async (count) => {
    const jobs = [...ordinaryJobs(count - 1), reportJob('costly', { costUsd: 40, continuations: 50 })];
    const { page, noise } = await open(reportOf(jobs));
    const labels = await page.$$eval('.plot text', (all) =>
      all.map((text) => text.getBoundingClientRect().toJSON()),
    );
    const overlap = (a, b) =>
      a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

    expect(await page.locator('.chart').count()).toBe(2);
    expect(await page.locator('.chart rect').count()).toBeLessThan(110);
    expect(labels.filter((a) => labels.some((b) => overlap(a, b)))).toEqual([]);
    expect(await page.locator('.job-row').count()).toBe(count);
    expect(await page.locator(`#job-${count} .answer`).count()).toBe(1);
    expect(await pageWidth(page)).toBe(375);
    expect(noise).toEqual([]);
  });

  it('describes a batch in which nothing has started', async () => {
    const { page } = await open(reportOf(troubledJobs().slice(4), { budgetUsd: 0 }));
    expect(await page.locator('h1').innerText()).toBe('0 of 2 jobs completed');
    expect(await page.locator('main').innerHTML()).not.toMatch(/NaN|Infinity|undefined|null/);
  });
});
