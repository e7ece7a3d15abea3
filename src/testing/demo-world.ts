/**
 * The demo's world: a few invented makers of sodium-ion cells, and their pages. A page's text follows from its
 * address alone, so a later process can check an earlier one's claims.
 */

export const NOTICE = '**This is made-up demo content: no model was called and no source was read.**';

export type FactName = keyof typeof FACTS;
type FactValue = string | number;
export type Company = { name: string; country: string; site: string } & Record<FactName, FactValue>;

interface Fact {
  /** Matches a column or a question that asks for it. */
  asked: RegExp;
  type: 'text' | 'number' | 'date';
  /** How an answer puts it, after the company's name. `{}` stands for the value. */
  claim: string;
  /** How the company's page puts it. */
  source: string;
  page: keyof typeof PAGE_TITLES;
}

export interface Page {
  url: string;
  title: string;
}

/** A sentence of an answer, and the passage that it cites. */
export interface Finding {
  text: string;
  cites: Page & { quote: string };
}

const PAGE_TITLES = { about: 'About us', plant: 'Our plant', investors: 'For investors', team: 'Our team' };

export const FACTS = {
  capacity: {
    asked: /capacity|output|mwh/i,
    type: 'number',
    claim: 'has a yearly capacity of {} MWh',
    source: 'Our lines have a yearly capacity of {} MWh.',
    page: 'plant',
  },
  staff: {
    asked: /staff|employ|headcount/i,
    type: 'number',
    claim: 'has {} staff',
    source: 'Today we have {} staff, most of them in production.',
    page: 'about',
  },
  shipped: {
    asked: /ship|deliver/i,
    type: 'date',
    claim: 'first shipped cells on {}',
    source: 'We first shipped cells to a customer on {}.',
    page: 'plant',
  },
  funding: {
    asked: /fund|raised|invest/i,
    type: 'number',
    claim: 'has raised {} euros',
    source: 'To date we have raised {} euros.',
    page: 'investors',
  },
  stage: {
    asked: /stage/i,
    type: 'text',
    claim: 'is in {} production',
    source: 'The plant is now in {} production.',
    page: 'plant',
  },
  founded: {
    asked: /found/i,
    type: 'number',
    claim: 'was founded in {}',
    source: 'We were founded in {}, out of a university lab.',
    page: 'about',
  },
  city: {
    asked: /city|based|headquarter|\bhq\b/i,
    type: 'text',
    claim: 'is based in {}',
    source: 'We are based in {}.',
    page: 'about',
  },
  leader: {
    asked: /\bceo\b|lead|chief/i,
    type: 'text',
    claim: 'is led by {}',
    source: 'The company is led by {}.',
    page: 'team',
  },
} satisfies Record<string, Fact>;

const FACT_NAMES = Object.keys(FACTS) as FactName[];

// prettier-ignore
export const COMPANIES: Company[] = ([
  ['Norvane Cells', 'Sweden', 'norvane', 1200, 340, '2024-09-16', 185_000_000, 'volume', 2018, 'Västerås', 'Linnea Åkervall'],
  ['Ørnvik Energi', 'Denmark', 'ornvik', 150, 85, '2025-03-03', 32_000_000, 'pilot', 2020, 'Aarhus', 'Mads Tornvig'],
  ['Halberg Natrium', 'Germany', 'halberg', 600, 210, '2024-11-25', 96_500_000, 'volume', 2017, 'Erfurt', 'Katrin Oberlin'],
  ['Salinera Volt', 'Spain', 'salinera', 80, 46, '2025-06-09', 14_000_000, 'pilot', 2021, 'Zaragoza', 'Irene Valcaza'],
  ['Lanhai Sodium', 'China', 'lanhai', 12_000, 2650, '2023-04-18', 740_000_000, 'volume', 2016, 'Changzhou', 'Shen Ruolan'],
  ['Tidewell Power', 'United States', 'tidewell', 450, 175, '2025-01-21', 121_000_000, 'pilot', 2019, 'Toledo', 'Dana Whitlow'],
  ['Brinewick Batteries', 'United Kingdom', 'brinewick', 220, 120, '2024-05-07', 58_000_000, 'pilot', 2015, 'Sheffield', 'Owen Tarrick'],
  ['Selvane Ion', 'France', 'selvane', 900, 260, '2024-02-12', 143_000_000, 'volume', 2017, 'Amiens', 'Maëlle Dorvaux'],
  ['Natrovia', 'Poland', 'natrovia', 60, 38, '2025-08-25', 9_500_000, 'pilot', 2022, 'Gliwice', 'Piotr Zalewin'],
  ['Kaiyo Denchi', 'Japan', 'kaiyo', 2400, 610, '2023-10-02', 265_000_000, 'volume', 2014, 'Himeji', 'Aoi Minezaki'],
] as const).map(([name, country, site, capacity, staff, shipped, funding, stage, founded, city, leader]) => (
  { name, country, site, capacity, staff, shipped, funding, stage, founded, city, leader }
));

/** The research gets this figure wrong, until it is repaired. */
const MISREAD = { site: 'halberg', fact: 'staff', as: 270 };
/** The research does not find this, until it is repaired. */
const OVERLOOKED = { site: 'salinera', fact: 'capacity' };
/** This figure has grown each time that it is researched again. */
const GROWING = { site: 'tidewell', fact: 'capacity', by: 300 };

const REGISTER: Page = { url: 'https://register.example/entry', title: 'The made-up register' };

export interface Circumstances {
  /** The research is for a few cells only, and looks harder. */
  isThorough?: boolean;
  /** Counts one more look at the figure that grows, and gives the number of earlier ones. */
  earlierLooks?: () => number;
}

export function companyIn(text: string): Company | undefined {
  return COMPANIES.find(({ name }) => text.toLowerCase().includes(name.toLowerCase().split(' ')[0] ?? name));
}

export function factAskedIn(text: string): FactName | undefined {
  return FACT_NAMES.find((fact) => FACTS[fact].asked.test(text));
}

/** What research finds of one fact, if anything. */
export function findingOf(company: Company, fact: FactName, how: Circumstances = {}): Finding | undefined {
  const is = (quirk: { site: string; fact: string }): boolean =>
    quirk.site === company.site && quirk.fact === fact;
  if (is(OVERLOOKED) && !how.isThorough) return undefined;
  const edition = is(GROWING) ? (how.earlierLooks?.() ?? 0) : 0;
  const value = valueOf(company, fact, edition);
  const said = is(MISREAD) && !how.isThorough ? MISREAD.as : value;
  const { claim, source, page } = FACTS[fact];
  return {
    text: `${company.name} ${filled(claim, fact, said)}.`,
    cites: { ...pageOf(company, page, edition), quote: filled(source, fact, value) },
  };
}

/** For a subject or a column that the world does not have. The register says whatever it is asked for. */
export function registerFinding(column: string, value: string): Finding {
  const quote = `For ${column}, the register gives ${value}.`;
  const url = `${REGISTER.url}?${new URLSearchParams({ says: quote }).toString()}`;
  return { text: quote, cites: { ...REGISTER, url, quote } };
}

export function pageOf(company: Company, page: Fact['page'], edition = 0): Page {
  return {
    url: `https://${company.site}.example/${page}${edition > 0 ? `?edition=${edition}` : ''}`,
    title: `${PAGE_TITLES[page]} · ${company.name}`,
  };
}

export function pageText(url: string): string {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  const company = COMPANIES.find(({ site }) => address?.hostname === `${site}.example`);
  if (!address || !company) return `A made-up page.\n${address?.searchParams.get('says') ?? ''}`;
  const edition = Number(address.searchParams.get('edition'));
  const sentences = FACT_NAMES.filter((fact) => address.pathname === `/${FACTS[fact].page}`).map((fact) =>
    filled(FACTS[fact].source, fact, valueOf(company, fact, edition)),
  );
  return [`${company.name} makes sodium-ion cells in ${company.country}.`, ...sentences].join('\n');
}

/** As a sentence has it. */
export function spelled(fact: FactName, value: FactValue): string {
  if (FACTS[fact].type === 'date') return spelledDay(String(value));
  return typeof value === 'number' && fact !== 'founded' ? value.toLocaleString('en') : String(value);
}

export function spelledDay(day: string): string {
  return new Date(day).toLocaleDateString('en-GB', { dateStyle: 'long', timeZone: 'UTC' });
}

function valueOf(company: Company, fact: FactName, edition: number): FactValue {
  const grows = company.site === GROWING.site && fact === GROWING.fact;
  return grows ? Number(company[fact]) + GROWING.by * edition : company[fact];
}

function filled(template: string, fact: FactName, value: FactValue): string {
  return template.replace('{}', spelled(fact, value));
}
