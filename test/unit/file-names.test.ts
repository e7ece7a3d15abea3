import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { distinctFileNames } from '../../src/render/folder/file-names.js';

describe('file names', () => {
  it.each([
    [
      ['report.csv', '電池.md', 'Zürich', 'a.partial.md'],
      ['report.csv', '電池.md', 'Zürich', 'a.partial.md'],
    ],
    [
      ['a.md', 'A.md', 'a-2.md'],
      ['a.md', 'A-3.md', 'a-2.md'],
    ],
    [
      ['é', 'e\u0301', 'straße', 'STRASSE'],
      ['é', 'é-2', 'straße', 'STRASSE-2'],
    ],
    [
      ['a/b', 'a_b', '.env', '..', '-rf'],
      ['a_b-2', 'a_b', 'file.env', '_', 'rf'],
    ],
    [
      ['CON', 'nul.tar.gz', 'a. '],
      ['CON_', 'nul_.tar.gz', 'a'],
    ],
    [
      ['a', 'a.partial'],
      ['a', 'a_partial'],
    ],
    [
      ['a.partial.md', 'a.partial.md'],
      ['a.partial.md', 'a-2.partial.md'],
    ],
  ])('for %j are %j', (names, expected) => {
    expect(distinctFileNames(names)).toEqual(expected);
  });

  it('keep their extension when they are cut', () => {
    expect(distinctFileNames([`${'電'.repeat(300)}.partial.md`])).toEqual([`${'電'.repeat(50)}.partial.md`]);
  });

  it('are safe and distinct for any names, also with an ending added', () => {
    const piece = fc.oneof(
      fc.constantFrom('a', 'A', '.', '/', '\\', ' ', '-2', '.partial', '.md'),
      fc.string({ unit: 'binary' }),
    );
    const name = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));
    fc.assert(
      fc.property(fc.array(name), (names) => {
        const safe = distinctFileNames(names);
        const files = safe.flatMap((stem) => [`${stem}.md`, `${stem}.partial.md`]);
        expect(new Set(files.map((file) => file.normalize('NFD').toLowerCase())).size).toBe(names.length * 2);
        for (const file of safe) expect(file).not.toMatch(/^$|^[.\s-]|[.\s]$|[<>:"/\\|?*\p{Cc}]/u);
        for (const file of files) expect(Buffer.byteLength(file.normalize('NFD'))).toBeLessThan(256);
      }),
    );
  });
});
