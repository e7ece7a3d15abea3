/** The demo's made-up web. Its answer gets one thing right, one wrong and one from nowhere, so that a check has work. */

export const NOTICE = '**This is made-up demo content: no model was called and no source was read.**';

export const OVERVIEW = { url: 'https://example.com/overview', title: 'An overview of the field' };
export const REPORT = { url: 'https://example.org/annual-report', title: 'Annual report' };
export const SURVEY = { url: 'https://example.com/survey', title: 'A survey of practitioners' };
export const CRITIQUE = { url: 'https://example.org/second-look', title: 'A second look at the numbers' };

export const PAGE_TEXTS: Record<string, string> = {
  [OVERVIEW.url]: 'A made-up page. The new rules took effect on 1 March, and firms have 18 months to comply.',
  [REPORT.url]: 'A made-up page. Reported adoption rose from 31% to 41% over the year.',
  [SURVEY.url]: 'A made-up page. Practitioners name many obstacles, cost among them.',
  [CRITIQUE.url]: 'A made-up page. The official count includes pilots, which flatters it.',
};

/** Each claim of the demo's answer, the words that it cites, and what the checker says of it. */
export const CLAIMS = [
  {
    text: 'New rules took effect in March, with a grace period of 18 months.',
    cites: {
      ...OVERVIEW,
      quote: 'The new rules took effect on 1 March, and firms have 18 months to comply.',
    },
    verdict: 'supported',
  },
  {
    text: 'Reported adoption rose from 31% to 44% in a year.',
    cites: { ...REPORT, quote: 'Reported adoption rose from 31% to 41% over the year.' },
    verdict: 'contradicted',
  },
  {
    text: 'Two practitioners in three name cost as the main obstacle.',
    cites: { ...SURVEY, quote: 'Practitioners name many obstacles, cost among them.' },
    verdict: 'unsupported',
  },
  {
    text: 'One review puts adoption nearer 38%, because the official count includes pilots.',
    cites: { ...CRITIQUE, quote: 'The official count includes pilots, which flatters it.' },
    verdict: 'supported',
    // The page does not have this, so the claim ends up unchecked.
    passage: 'Without pilots, adoption is nearer 38%.',
  },
];
