/**
 * Separates what a model says about its own work, such as "Let me search for that", from what it says about the
 * subject.
 */
import { countWords, sentencesOf } from '../../core/words.js';

/** In words. The longest narration in recordings of real traffic has 60, of which 30 are about the subject. */
const MOST = { inAll: 100, inDoubt: 150, besideNarration: 35, withoutNarration: 20, withFigure: 4 };

const phrases = (...languages: string[]): RegExp =>
  new RegExp(`(?<![\\p{L}'’])(?:${languages.join('|')})(?!\\p{L})`, 'iu');

/** How a model says what it will do next. */
const INTENT = phrases(
  "let me|let['’]s (?:search|look|check|try)|I(?:['’]ll| will| need to| should| want to|['’]m going to| am going to)",
  '^(?:now )?(?:searching|looking (?:up|for)|checking|fetching|continuing)',
  'lass(?:en Sie)? mich|ich (?:werde|suche|prüfe|schaue)|(?:werde|suche|prüfe) ich',
  'je vais|laissez?-moi|je (?:re)?cherche',
  'voy a|déj[ae]me|permít[ae]me|buscaré',
  'vou (?:pesquisar|procurar|buscar|verificar)|deixe-me',
  'cercherò|lasciami|fammi|laat me|ik (?:ga|zal|zoek)',
  'давайте|поищу|найду|проверю',
);
const INTENT_WITHOUT_SPACES =
  /(?:検索|確認|調査|取得)(?:します|してみま|しましょう|いたします)|(?:調べ|探し)(?:ます|てみま|ましょう)|[让讓]我|我(?:来|來|将|將|再|先|需要)|(?:검색|확인|찾아|알아)\S{0,3} ?\S{0,2}겠습니다|(?:ฉัน|ผม)จะ|ขอค้นหา/u;
/** How it speaks of what it has done. */
const REPORT = phrases("I(?:['’](?:ve|m))?|(?:the|these|search) results");
/** A heading, list item, table row or block of code. */
const STRUCTURE = /^ {0,3}(?:#{1,6} |[-*+] |\d+[.)] |\||```)/m;

/** Whether text that cites nothing is no more than a remark on the way to a tool. */
export function isNarration(text: string): boolean {
  if (countWords(text) > MOST.inAll || /^#{1,6} /m.test(text)) return false;
  const sentences = sentencesOf(text).map((sentence) => sentence.text.trim());
  // A plan is often a list, which its first sentence announces.
  if (isIntent(sentences[0] ?? '') && /[:：]$/.test(sentences[0] ?? '')) return true;
  if (hasStructure(text)) return false;
  const onSubject = sentences.filter((sentence) => !isIntent(sentence) && !REPORT.test(sentence));
  const most = onSubject.length < sentences.length ? MOST.besideNarration : MOST.withoutNarration;
  const said = onSubject.join(' ');
  return countWords(said) <= (/\d/.test(said) ? MOST.withFigure : most);
}

/** Whether text is too short and plain to be sure that it is more than a remark. */
export function mayBeNarration(text: string): boolean {
  return countWords(text) <= MOST.inDoubt && !hasStructure(text);
}

/** The position of the closing sentences that only announce a tool call, or the text's length if there are none. */
export function closingNarrationAt(text: string): number {
  let start = text.length;
  for (const sentence of sentencesOf(text).slice(-2).toReversed()) {
    const isShort = countWords(sentence.text) <= MOST.besideNarration;
    if (!isShort || !isIntent(sentence.text.trim()) || /["“「]/.test(sentence.text)) break;
    start = sentence.start;
  }
  return start;
}

function isIntent(sentence: string): boolean {
  return INTENT.test(sentence) || INTENT_WITHOUT_SPACES.test(sentence);
}

function hasStructure(text: string): boolean {
  return STRUCTURE.test(text);
}
