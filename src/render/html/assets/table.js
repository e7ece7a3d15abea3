// Search, filters and sorting for the table. The page can be read without them.
const tools = document.querySelector('.tools');
const table = document.querySelector('.sheet table');
const search = tools.querySelector('input');
const filters = [...tools.querySelectorAll('select')];
const expand = document.querySelector('#expand');
const more = document.querySelector('#more');
const headings = [...table.tHead.rows[0].cells];
const [body] = table.tBodies;
const rows = [...body.rows];
const rowsAtOnce = Number(table.dataset.rowsAtOnce);
const texts = new Map();
const collator = new Intl.Collator(undefined, { numeric: true });

let sorted = rows;
let matches = rows;
let shownRows = rowsAtOnce;

/** Without case and accents, so that "zurich" finds "Zürich". */
function plain(text) {
  return text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase();
}

function panelOf(row) {
  const href = row.querySelector('a')?.getAttribute('href');
  return href?.startsWith('#') ? document.querySelector(href).closest('.panel') : undefined;
}

function textsOf(row) {
  if (!texts.has(row)) {
    const parts = [
      ...row.cells,
      ...(panelOf(row)?.querySelectorAll('.question, .prose, .data, .cells') ?? []),
    ];
    texts.set(row, {
      key: plain(row.querySelector('b').textContent),
      name: plain(row.cells[0].textContent),
      all: plain(parts.map((part) => part.textContent).join(' ')),
    });
  }
  return texts.get(row);
}

/** The row of that very name comes first, then those whose name has the words, then the rest. */
function rankOf(row, words) {
  const { key, name } = textsOf(row);
  if (key === words.join(' ')) return 0;
  return words.every((word) => name.includes(word)) ? 1 : 2;
}

function showMatches() {
  const words = plain(search.value).split(/\s+/).filter(Boolean);
  const tags = filters.map(({ value }) => value).filter(Boolean);
  matches = sorted.filter((row) => {
    const own = row.dataset.tags.split(' ');
    return tags.every((tag) => own.includes(tag)) && words.every((word) => textsOf(row).all.includes(word));
  });
  if (words.length > 0) matches.sort((a, b) => rankOf(a, words) - rankOf(b, words));
  // Taking all rows out at once is far quicker than moving them one by one.
  body.replaceChildren();
  for (const row of matches) body.append(row);
  showRows(rowsAtOnce);
  showAnswers();
}

function showRows(count) {
  shownRows = count;
  for (const [index, row] of matches.entries()) row.classList.toggle('late', index >= count);
  more.hidden = matches.length <= count;
  const found = `${matches.length.toLocaleString('en')} of ${rows.length.toLocaleString('en')} rows`;
  tools.querySelector('output').value = matches.length < rows.length ? found : '';
}

function showAnswers() {
  const open = new Set(expand.ariaPressed === 'true' ? matches.map(panelOf) : []);
  for (const panel of document.querySelectorAll('.panel')) panel.classList.toggle('open', open.has(panel));
}

/** Ascending, then descending, then the order of the file. Blanks come last either way. */
function sortBy(heading, column) {
  const order = { ascending: 'descending', descending: null }[heading.ariaSort];
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = order === undefined ? 'ascending' : order;
  const sign = { ascending: 1, descending: -1 }[heading.ariaSort];
  const keyed = rows.map((row) => {
    const cell = row.cells[column];
    const text = cell.dataset.order ?? cell.querySelector('bdi, .status')?.textContent ?? '';
    return { row, text, number: Number(cell.dataset.order) };
  });
  const compare = (a, b) =>
    Number.isNaN(a.number - b.number) ? collator.compare(a.text, b.text) : a.number - b.number;
  if (sign) keyed.sort((a, b) => !a.text - !b.text || sign * compare(a, b));
  sorted = keyed.map(({ row }) => row);
  showMatches();
}

tools.hidden = false;
tools.addEventListener('input', showMatches);
more.addEventListener('click', () => showRows(shownRows + rowsAtOnce));
expand.ariaPressed = 'false';
expand.addEventListener('click', () => {
  expand.ariaPressed = String(expand.ariaPressed === 'false');
  expand.textContent = expand.ariaPressed === 'true' ? 'Hide the answers' : 'Show all answers';
  showAnswers();
});
for (const [column, heading] of headings.entries()) {
  const button = heading.querySelector('button');
  button.disabled = false;
  button.addEventListener('click', () => sortBy(heading, column));
}

// Closing a panel gives the keyboard back to the link that opened it.
let opener;
document.addEventListener('click', ({ target }) => (opener = target.closest('a[href^="#job-"]') ?? opener));
addEventListener('hashchange', () => location.hash === '#close' && opener?.focus({ preventScroll: true }));
addEventListener('keydown', ({ key }) => {
  if (key === 'Escape' && !document.querySelector(':popover-open'))
    document.querySelector('.panel:has(:target) .close')?.click();
});

showRows(rowsAtOnce);
// Coming back from another page, the browser refills the controls just after this event.
addEventListener('pageshow', () =>
  setTimeout(() => [search, ...filters].some(({ value }) => value) && showMatches()),
);
