/** Tells a program's message from a sentence or a line of source that uses the same words. */

const SMALL_WORDS =
  /(?<![\w./-])(?:the|an?|i|we|you|it|my|our|your|this|that|these|is|are|was|means|if|when|because|usually|should|might|may|why|how|what|which|but|they)(?![\w./:=-])/gi;
const LEADS_A_NOUN =
  /\b(?:the|an?|this|that|about|like|of|as|or|and|see|sees|seeing|saw|gets?|getting|says|means|causes?|fix(?:es)?|handles?|handling|avoid|no|case|returns?)\s+["'`“*]*$/i;
const GOES_ON =
  /^["'`”*]*(?:\s*\(\w+\))?(?:s\b|\s+(?:is|are|was|means|occurs|happens|indicates|can|usually|often|if|because|or|and|errors?\s+[a-z]+\s+[a-z]+|messages?|again|every)\s)/i;
const SOURCE_CODE =
  /%[-#\d.l]*[sdumx]\b|\]\s*=\s*"|^[\s>+-]*(?:if\s*\(|case\s|return\s|#\s*define|\/\/|\/\*)|\);\s*$|\{\s*$/;
const CODE_AROUND_A_NAME = /[=!]=\s*$/;
const ENUM_MEMBER = /^(?:\s*=\s*\w+)?\s*[,;]\s*$/;
const REACH = 160;

export const isSourceCode = (text: string): boolean => SOURCE_CODE.test(text);

const smallWordsIn = (text: string): number => text.match(SMALL_WORDS)?.length ?? 0;

/** Whether a person wrote the words that `match` found. With codes beside them, a sentence may still quote a log. */
export function isProse(text: string, match: RegExpExecArray, hasCodes = false): boolean {
  const before = text.slice(Math.max(0, match.index - REACH), match.index);
  const after = text.slice(match.index + match[0].length).slice(0, REACH);
  if (isSourceCode(text) || CODE_AROUND_A_NAME.test(before) || (ENUM_MEMBER.test(after) && !/\w/.test(before)))
    return true;
  if (LEADS_A_NOUN.test(before) || GOES_ON.test(after)) return true;
  if (hasCodes) return smallWordsIn(before.replace(/.*[:\]]\s/, '')) >= 2;
  return smallWordsIn(before) >= 2 || smallWordsIn(before) + smallWordsIn(after) >= 3;
}

/** A pattern for any of these phrases, also when they are spelled as one name. The longest wins. */
export function anyOf(phrases: readonly string[]): RegExp {
  const longestFirst = phrases.toSorted((one, other) => other.length - one.length);
  const spelled = longestFirst.map((phrase) => phrase.replace(/[ _-]/g, String.raw`[\s_-]*`));
  return new RegExp(`(?<![a-z_])(?:${spelled.join('|')})(?![a-z_])`, 'i');
}

/** What every spelling of a phrase has in common. */
export const keyOf = (phrase: string): string => phrase.toLowerCase().replace(/[\s_-]/g, '');

/** Words that only a program that uses RDMA prints. */
export const ABOUT_RDMA =
  /(?<![a-z])(?:w?rdma|ibv_|ibverbs|verbs|mlx[45]|roce|infiniband|ib|o2ib|qpn?|wc|cqe?|wr_?id|[lr]key|work\s*(?:completion|request)|queue\s*pair|vend(?:or)?[\s_]*err)(?![a-z])|rdma|\bibv_/i;
