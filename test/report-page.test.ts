import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { writePage } from '../src/render/html/page.js';
import { UserFolder } from '../src/render/folder/user-folder.js';
import { blocks } from '../src/testing/blocks.js';
import {
  attempt,
  cellOf,
  CONTRADICTED,
  ordinaryJobs,
  reportJob,
  reportOf,
  RULES,
  tableOf,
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
    await UserFolder.use(dirname(path), (folder) => writePage(report, folder));
    const url = pathToFileURL(path).href;
    const noise = [];
    page.on('request', (request) => request.url() === url || noise.push(request.url()));
    page.on('console', (message) => noise.push(message.text()));
    await page.goto(url);
    return { page, noise };
  }
  async function expandAll(page) {
    await page.click('#expand');
    await page.$$eval('details', (all) => all.forEach((details) => (details.open = true)));
  }
  const shownKeys = (page) =>
    page.$$eval('.sheet tr:not(.late) b', (all) => all.map((key) => key.textContent));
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
        cells: {
          [text]: cellOf(text, {
            evidence: [{ url: `http://127.0.0.1/${text}`, title: text, quote: text }],
            verdict: 'contradicted',
            passage: text,
            earlier: { value: text },
          }),
        },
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
      layout: tableOf({ [text]: text }, []).layout,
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
    expect(await page.locator('h2').allTextContents()).toEqual(['Needs attention 6', 'Totals']);
    expect(await page.locator('.tools').isVisible()).toBe(false);
    expect(await page.locator('.unfinished').isVisible()).toBe(false);
    await page.locator('#attention a', { hasText: 'runaway' }).click();
    await page.locator('#job-2 .unfinished').waitFor();
    expect(await page.locator('#job-2 .mark').first().innerText()).toMatch(/^Unfinished/);
    expect(await page.locator('#job-2 .answer').count()).toBe(0);
    await page.getByRole('link', { name: 'Close' }).click();
    await page.locator('#job-2').waitFor({ state: 'hidden' });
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
    expect(await page.locator('output').innerText()).toBe('1 of 300 rows');
    await page.click('#expand');
    expect(await page.locator('.question:visible').allTextContents()).toEqual([
      'The same long template, to its very end.',
    ]);

    // A link from "Needs attention" opens a job that the search hides.
    await page.locator('#attention a[href="#job-5"]').click();
    await page.locator('#job-5').waitFor();
    await page.keyboard.press('Escape');
    await page.getByRole('searchbox').fill('');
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
      await page.click(`thead button:text-is("${column}"), thead button:has(:text-is("${column}"))`);
      return (await shownKeys(page)).slice(0, 2);
    };
    expect(await sortBy('Cost')).toEqual(['7', '1']);
    expect((await page.locator('td.cost bdi').allTextContents()).slice(0, 2)).toEqual(['$0.09', '$0.39']);
    expect([await sortBy('Job'), await sortBy('Job')]).toEqual([
      ['1', '2'],
      ['300', '299'],
    ]);
    expect(await shownKeys(page)).toHaveLength(200);
    await page.click('#more');
    expect(await shownKeys(page)).toHaveLength(300);
    expect(noise).toEqual([]);
  });

  it('finds one of 10,000 jobs, opens it on a further page, and comes back to the same search', async () => {
    const { page } = await open(reportOf(ordinaryJobs(10_000)));
    const count = (selector) => page.evaluate((each) => document.querySelectorAll(each).length, selector);
    expect([
      await count('.sheet > table > tbody > tr'),
      await count('.answer'),
      await pageWidth(page),
    ]).toEqual([10_000, 1000, 375]);
    await page.fill('.tools input', 'topic-9876');
    await page.click('.sheet th a');
    expect(await page.locator('article:target').innerText()).toMatch(/topic-9876[^]*two steps/);
    await page.goBack();
    await expect.poll(() => shownKeys(page)).toEqual(['topic-9876']);
  });

  const EIGHT = {
    staff: { type: 'number', description: 'People employed' },
    founded: { type: 'number' },
    ...Object.fromEntries(
      ['city', 'leader', 'chemistry', 'owner', 'customer', 'auditor'].map((name) => [name, '']),
    ),
  };
  const rowOf = (key, cells, options) => {
    const usual = Object.keys(EIGHT).map((name) => [name, cellOf(`Internationale ${name}`)]);
    return [
      key,
      { ...Object.fromEntries(usual), founded: cellOf(2016), ...cells },
      { result: CONTRADICTED, ...options },
    ];
  };
  const corrected = { evidence: [], verdict: null, corrected: { was: 30, at: '2026-03-01T12:00:00Z' } };
  const readEarlier = async () => [new Map([['staff', cellOf(11000, { asOf: '2026-02-02T12:00:00Z' })]])];
  const companies = (more = []) =>
    tableOf(
      EIGHT,
      [
        rowOf('Borg', { staff: cellOf(12500), customer: cellOf('Acme') }, { job: { readEarlier } }),
        rowOf('Gap', { staff: cellOf(null) }),
        rowOf('Acme Holdings', {
          staff: cellOf(77, { verdict: 'contradicted', passage: 'Since May, 50 remain.' }),
        }),
        rowOf('Blind', { staff: cellOf(null, { doubt: 'did_not_look' }) }),
        rowOf('Acme', { staff: cellOf(9, { earlier: { value: 90, verdict: 'unsupported' } }) }),
        rowOf('Fixed', { staff: cellOf(35, corrected) }),
        rowOf('Torn', {
          staff: cellOf(36, { ...corrected, doubt: 'conflict', found: 40, foundBy: cellOf(40) }),
        }),
        ...more,
      ],
      {
        audits: new Map([
          ['staff', { column: 'staff', judged: 30, right: 29, lowerBound: 0.8514, notFound: 0 }],
        ]),
      },
    );
  const textsOf = async (locator) =>
    (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());

  it('shows every column on a phone, in whole words, under headings and beside names that stay in view', async () => {
    const many = Array.from({ length: 40 }, (_, n) => rowOf(`Firm ${n}`, { staff: cellOf(n) }));
    const { page } = await open(companies(many));
    expect(await textsOf(page.locator('thead button:visible'))).toEqual([
      'Job',
      ...Object.keys(EIGHT),
      'Status',
      'Cost',
    ]);
    const lines = await page.$$eval('.sheet td bdi', (all) =>
      all.map((text) => text.getClientRects().length),
    );
    expect(new Set(lines)).toEqual(new Set([1]));
    await page.$eval('.sheet', (sheet) => sheet.scrollTo(5000, 500));
    const box = (selector) => page.locator(selector).last().boundingBox();
    const [sheet, heading, name] = [
      await box('.sheet'),
      await box('.sheet thead th'),
      await box('.sheet tbody th'),
    ];
    expect([heading.y - sheet.y, name.x - sheet.x, await pageWidth(page)]).toEqual([1, 1, 375]);
    expect(heading.x + heading.width).toBeLessThanOrEqual(375);
  });

  it('groups and aligns numbers, says in words what is in doubt, and sums up each column', async () => {
    const { page } = await open(companies(), { viewport: { width: 1440, height: 900 } });
    expect(await textsOf(page.locator('.sheet td:nth-child(2)'))).toEqual([
      '12,500',
      'not found',
      '77 contradicted',
      'did not look',
      '9 repaired',
      '35 corrected',
      '36 conflict',
    ]);
    expect(await page.locator('.sheet td:nth-child(3)').first().innerText()).toBe('2016');
    const edges = await page.$$eval('.sheet td:nth-child(2) bdi', (all) =>
      all.map((text) => Math.round(text.getBoundingClientRect().right)),
    );
    expect(new Set(edges).size).toBe(1);
    expect(await textsOf(page.locator('thead th:nth-child(2):visible'))).toEqual([
      'staff People employed 71% filled 40% supported 2 corrected Audit: 29 of 30 right; at least 85% of the column',
    ]);
  });

  it('sorts blanks last, finds a row by its name first, and filters the cells in doubt', async () => {
    const { page } = await open(companies(), { viewport: { width: 1440, height: 900 } });
    for (const order of [
      ['Acme', 'Fixed', 'Torn', 'Acme Holdings', 'Borg', 'Gap', 'Blind'],
      ['Borg', 'Acme Holdings', 'Torn', 'Fixed', 'Acme', 'Gap', 'Blind'],
      ['Borg', 'Gap', 'Acme Holdings', 'Blind', 'Acme', 'Fixed', 'Torn'],
    ]) {
      await page.getByRole('button', { name: 'staff' }).click();
      expect(await shownKeys(page)).toEqual(order);
    }
    await page.getByRole('searchbox').fill('acme');
    expect(await shownKeys(page)).toEqual(['Acme', 'Acme Holdings', 'Borg']);
    await page.getByRole('searchbox').fill('');
    await page.getByLabel('Filter by cell').selectOption({ label: 'in doubt' });
    expect(await shownKeys(page)).toEqual(['Acme Holdings', 'Blind', 'Torn']);
  });

  it('gives a cell its evidence, verdict, date and earlier values at one tap, without JavaScript', async () => {
    const { page } = await open(companies(), { javaScriptEnabled: false, hasTouch: true });
    for (const [row, expected] of [
      [
        1,
        /^staff 12,500 supported “The page says 12500.” The rules As of \d Mar 2026 On 2 Feb 2026 it was 11,000$/,
      ],
      [
        3,
        /^staff 77 contradicted The source says: “Since May, 50 remain.” .* The answer had cited: “The page says 77.”/,
      ],
      [5, /^staff 9 supported repaired .* Mar 2026: repaired. It was 90 \(unsupported\)$/],
      [
        7,
        /^staff 36 conflict corrected Later research found 40: “The page says 40.” .*the research found 40 1 Mar 2026: a person corrected it from 30$/,
      ],
    ]) {
      await page.locator(`.sheet tr:nth-child(${row}) td:nth-child(2) a`).tap();
      expect(await textsOf(page.locator('.cell:target'))).toEqual([expect.stringMatching(expected)]);
      await page.getByRole('link', { name: 'Close' }).tap();
    }
    await page.locator('.sheet tr:nth-child(7) td:nth-child(9) a').tap();
    const { y, height } = await page.locator('.cell:target').boundingBox();
    expect([y > 0, y + height < 800]).toEqual([true, true]);
  });

  it('prints every column and every row of a wide table within the page', async () => {
    const many = Array.from({ length: 200 }, (_, n) => rowOf(`Firm ${n}`, { staff: cellOf(n) }));
    const { page } = await open(companies(many), { viewport: { width: 718, height: 1000 } });
    await page.emulateMedia({ media: 'print' });
    const boxes = await page.$$eval('.sheet td', (all) =>
      all.map((cell) => cell.getBoundingClientRect().toJSON()),
    );
    expect(boxes).toHaveLength(207 * 10);
    expect(boxes.filter(({ width, right }) => width < 100 || right > 718)).toEqual([]);
  });

  it('lays out a Hebrew sentence from the right, though it begins with a Latin name', async () => {
    const sentence = 'Acme Power נרכשה';
    const cells = { owner: cellOf(sentence, { evidence: [{ ...RULES, quote: sentence }] }) };
    const { page } = await open(tableOf({ owner: '' }, [['a', cells, { text: sentence }]]));
    const directions = await page
      .getByText(sentence)
      .evaluateAll((all) => all.map((text) => getComputedStyle(text).direction));
    expect(directions).toEqual(['rtl', 'rtl', 'rtl', 'rtl']);
  });

  it('puts that name on the right of its sentence inside an English paragraph too', async () => {
    const text = 'It was sold to a rival. Acme נרכשה השנה. That is all.';
    const { page } = await open(reportOf([reportJob('a', { text })], { kind: 'run' }), {
      viewport: { width: 1000, height: 800 },
    });
    const lefts = await page.locator('.answer').evaluate((answer) => {
      const node = document.evaluate('.//text()[contains(., "Acme")]', answer).iterateNext();
      return ['rival', 'השנה', 'נרכשה', 'Acme', 'That'].map((word) => {
        const range = new Range();
        range.setStart(node, node.data.indexOf(word));
        range.setEnd(node, node.data.indexOf(word) + word.length);
        return range.getBoundingClientRect().left;
      });
    });
    expect(lefts).toEqual(lefts.toSorted((a, b) => a - b));
  });

  it('names the parent of a follow-up', async () => {
    const { page } = await open(
      reportOf([reportJob('a', { details: { parent: 'first' } })], { kind: 'run' }),
    );
    expect(await page.locator('.parent a').getAttribute('href')).toMatch(/workflows\/first$/);
    expect(await page.locator('.parent code').innerText()).toBe('longhaul report first');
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
    expect(await page.locator('.sheet tbody tr').count()).toBe(count);
    expect(await page.locator(`#job-${count} .answer`).count()).toBe(1);
    expect(await pageWidth(page)).toBe(375);
    expect(noise).toEqual([]);
  });

  it('describes a batch in which nothing has started', async () => {
    const { page } = await open(reportOf(troubledJobs().slice(4), { budgetUsd: 0 }));
    expect(await page.locator('.subject').innerText()).toBe('0 of 2 jobs completed');
    expect(await page.locator('main').innerHTML()).not.toMatch(/NaN|Infinity|undefined|null/);
  });
});
