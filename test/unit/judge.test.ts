import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { readLabelled } from '../../scripts/live/labelled.js';
import { judge } from '../../src/tasks/check/judge.js';

const WICE = '../shared/labelled/wice-dev.jsonl.gz';
const LINE = 'Acme makes cells in Lyon, an zwölf Standorten.';
const PAGE = `${LINE} It had 40 staff in 2024, and has 50 now.`;

function approved(claim, { derived, texts = [PAGE], quote = LINE, verdict = 'supported' } = {}) {
  const pages = texts.map((text, index) => ({ url: `https://example.com/${index}`, title: 'Acme', text }));
  return judge({
    claim,
    said: [{ claim: 1, verdict, quote, derived }],
    pages,
    unread: [],
    isWhole: () => true,
  });
}

describe('a claim that the checker approves', () => {
  it('is supported if its numbers stand on any page that it cites', () => {
    expect(approved('It has 50 staff and 3 plants.', { texts: [PAGE, 'Three plants'] })).toEqual({
      verdict: 'supported',
      passage: LINE,
    });
  });

  it('is unchecked if one does not, and says which', () => {
    expect(approved('It has 77 staff, up from 40.')).toEqual({
      verdict: 'unchecked',
      note: 'The checker approved it, but the source does not have 77.',
    });
  });

  it.each([
    [
      'Staff grew by 25%.',
      { number: '25%', from: ['40', '50'] },
      'The checker worked out 25% from 40 and 50.',
    ],
    ['It has 12 sites.', { number: '12', from: ['zwölf'] }, 'The checker worked out 12 from zwölf.'],
  ])('may have a number that follows from those on the page: %s', (claim, derivation, note) => {
    expect(approved(claim, { derived: [derivation] })).toEqual({ verdict: 'supported', passage: LINE, note });
  });

  it.each([
    [{ number: '25%', from: ['40', '60'] }],
    [{ number: '25%', from: ['25'] }],
    [{ number: '25%', from: [] }],
    [{ number: '25%', from: [' '] }],
    [{ number: '25%', from: ['ein Viertel'] }],
    [{ number: '10', from: ['40', '50'] }],
  ])('is not helped by the derivation %j', (derivation) => {
    expect(approved('Staff grew by 25%.', { derived: [derivation] }).verdict).toBe('unchecked');
  });

  it.skipIf(!existsSync(WICE))(
    'is stopped by its numbers far more often when people found it unsupported',
    () => {
      const claims = readLabelled(WICE).filter(({ claim }) => /\d/.test(claim));
      const stoppedShare = (wanted) => {
        const all = claims.filter(({ isSupported }) => isSupported === wanted);
        const stopped = all.filter(
          ({ claim, page }) => approved(claim, { texts: [`${LINE}\n${page}`] }).verdict !== 'supported',
        );
        return stopped.length / all.length;
      };
      expect(stoppedShare(false)).toBeGreaterThanOrEqual(0.4);
      expect(stoppedShare(true)).toBeLessThanOrEqual(0.06);
    },
  );
});

it('a contradicted claim stays so, although its number is not on the page', () => {
  expect(approved('It has 77 staff.', { verdict: 'contradicted' }).verdict).toBe('contradicted');
});
