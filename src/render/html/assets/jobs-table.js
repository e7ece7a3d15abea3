// Search, filters, sorting and "Expand all" for the table of jobs. The page can be read without them.
const tools = document.querySelector('.tools');
const list = document.querySelector('.job-list');
const search = tools.querySelector('input');
const filters = [...tools.querySelectorAll('select')];
const expand = tools.querySelector('button');
const headings = [...document.querySelectorAll('.job-head button')];
const rows = [...list.children];
const texts = new Map();
const collator = new Intl.Collator(undefined, { numeric: true });

/** Without case and accents, so that "zurich" finds "Zürich". */
function plain(text) {
  return text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase();
}

function textOf(row) {
  if (!texts.has(row)) {
    const parts = row.querySelectorAll('.job-row, .question, .prose, .data, .cells');
    texts.set(row, plain([...parts].map((part) => part.textContent).join(' ')));
  }
  return texts.get(row);
}

function showMatches() {
  const words = plain(search.value).split(/\s+/).filter(Boolean);
  const tags = filters.map(({ value }) => value).filter(Boolean);
  for (const row of rows) {
    const own = row.dataset.tags.split(' ');
    row.hidden =
      !tags.every((tag) => own.includes(tag)) || !words.every((word) => textOf(row).includes(word));
  }
  const shown = rows.filter(({ hidden }) => !hidden).length;
  tools.querySelector('output').value = shown < rows.length ? `${shown} of ${rows.length} jobs` : '';
}

/** Ascending, then descending, then the order of the file. */
function sortBy(heading, column) {
  const sign = { 1: -1, '-1': 0 }[heading.dataset.sign] ?? 1;
  for (const other of headings) other.dataset.sign = other === heading ? sign : 0;
  const keyed = rows.map((row) => {
    const cell = row.querySelector('.job-row').children[column];
    return { row, order: Number(cell.dataset.order), text: cell.textContent };
  });
  // In a column of numbers, cells without one come after those with one.
  const byOrder = (a, b) => Number.isNaN(a.order) - Number.isNaN(b.order) || a.order - b.order;
  keyed.sort(
    (a, b) =>
      sign *
      (Number.isNaN(a.order) && Number.isNaN(b.order) ? collator.compare(a.text, b.text) : byOrder(a, b)),
  );
  // Taking all rows out at once is far quicker than moving them one by one.
  list.replaceChildren();
  for (const { row } of keyed) list.append(row);
}

function toggleAll() {
  const open = expand.textContent === 'Expand all';
  for (const row of rows) if (row.matches('details')) row.open = open && !row.hidden;
  expand.textContent = open ? 'Collapse all' : 'Expand all';
}

/** A link to a job must work while a filter hides it. */
function revealTarget({ target }) {
  const hash = target.closest('a[href^="#job-"]')?.hash;
  if (!hash || !document.querySelector(hash).closest('[hidden]')) return;
  for (const control of [search, ...filters]) control.value = '';
  showMatches();
}

tools.hidden = false;
tools.addEventListener('input', showMatches);
expand.addEventListener('click', toggleAll);
document.addEventListener('click', revealTarget);
for (const [column, heading] of headings.entries()) {
  heading.disabled = false;
  heading.addEventListener('click', () => sortBy(heading, column));
}
// Coming back from another page, the browser refills the controls just after this event.
addEventListener('pageshow', () => setTimeout(showMatches));
