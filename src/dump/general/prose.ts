/** Tells a program's message from a sentence or a line of source that uses the same words. */

const SMALL_WORDS =
  /(?<![\w./-])(?:the|an?|i|we|you|it|my|our|your|this|that|these|is|are|was|means|if|when|because|usually|should|might|may|why|how|what|which|but|they|has|have|anyone|seen|me|would|does|please|whether)(?![\w./:=(-])/gi;
const LEADS_A_NOUN =
  /\b(?:the|an?|this|that|about|like|of|as|or|and|see|sees|seeing|saw|gets?|getting|says|means|causes?|fix(?:es)?|handles?|handling|avoid|no|case|returns?|if|when|whenever|why|after|whether|hits?)\s+["'`“*]*$/i;
const GOES_ON =
  /^["'`”*]*(?:\s*\(\w+\))?(?:s\b|\s+(?:is|are|was|means|should|occurs|happens|indicates|can|usually|often|if|because|or|and|errors?\s+[a-z]+\s+[a-z]+|messages?|again|every)\s)/i;
const SOURCE_CODE =
  /\b(?:f?printf|perror)\(|\\n"[,)]|%[-#\d.l]*[sdumx]\b|\]\s*=\s*"|^[\s>+-]*(?:if\s*\(|case\s|return\s|#\s*define|\/\/|\/\*)|\);\s*$|\{\s*$/;
const CODE_BEFORE = /[=!]=\s*(?:\w+\.)*$|^\s*(?:\w+\.)+$|\bself\.|^\s*(?:raise|throw|assert)\s/;
const IN_A_CALL = /\w\((?:[^()]|\([^()]*\))*$(?<=["'][^"']*)/;
const ENUM_MEMBER = /^(?:\s*=\s*\w+)?\s*[,;]\s*$/;
/** A title goes on in plain words, where a message has numbers or signs. */
const REST_OF_TITLE = /^\s+(?:in|when|while|during|with|after|for|from|on|at)(?:\s+[a-z-]+){2,}\W*$/i;
/** A heading, an item of a list, a question or a statement in a program. */
const WRITING = /^\s*(?:#+|-)\s|[?;]\s*$|["'],\s*$/;
const AFTER_A_LABEL = /(?:fail\w*|error|completion|status)(?::\s+|\(["'])$/i;
const TABLE_OR_MANUAL = /^\s*\|.*\|\s*$|^\.[A-Z]{1,2}\s/;
/** A name at the start of a line, and then what it means. */
const DEFINES = /^[`*]*\s*(?:\(\w+\))?[`*]*\s*[-–—|]\s/;
/** A time, or a place in a source file. */
const LOG_PREFIX = /\d:\d\d:\d\d|\[ *\d+\.\d{3}|\.(?:cc?|cpp|cu|h|rs|go|py):\s*\d/;
const REACH = 160;

export const isSourceCode = (text: string): boolean => SOURCE_CODE.test(text);

/** Whether the line's own form shows that it is no part of a message. */
export const isWriting = (text: string): boolean =>
  isSourceCode(text) || WRITING.test(text) || TABLE_OR_MANUAL.test(text) || /^\s*\w+,$/.test(text);

const smallWordsIn = (text: string): number => text.match(SMALL_WORDS)?.length ?? 0;

/** Whether a person wrote the words that `match` found. With codes beside them, a sentence may still quote a log. */
export function isProse(text: string, match: RegExpExecArray, hasCodes = false): boolean {
  const before = text.slice(Math.max(0, match.index - REACH), match.index);
  const after = text.slice(match.index + match[0].length).slice(0, REACH);
  if (isSourceCode(text) || CODE_BEFORE.test(before) || (ENUM_MEMBER.test(after) && !/\w/.test(before))) return true;
  const [isLogLine, ownClause] = [LOG_PREFIX.test(before), before.replace(/.*[:\]]\s/, '')];
  if (isLogLine && hasCodes) return smallWordsIn(ownClause) > 3;
  if (LEADS_A_NOUN.test(before) || GOES_ON.test(after) || (!/[a-z]/i.test(before) && DEFINES.test(after))) return true;
  if (!isLogLine && TABLE_OR_MANUAL.test(text)) return true;
  if (hasCodes || isLogLine) return smallWordsIn(ownClause) >= 2;
  if (AFTER_A_LABEL.test(before) && smallWordsIn(text) === 0) return false;
  if (WRITING.test(text) || IN_A_CALL.test(before) || /[`*]$/.test(before)) return true;
  if (REST_OF_TITLE.test(after) && !/[:=(]\s*$/.test(before)) return true;
  return smallWordsIn(before) >= 2 || smallWordsIn(before + match[0] + after) >= 3;
}

/** Whether a line is the rest of a sentence that was wrapped. */
export function goesOnFrom(earlier: string, text: string): boolean {
  if (/\d/.test(text) || /[:.]$/.test(earlier)) return false;
  return LEADS_A_NOUN.test(`${earlier} `) || (smallWordsIn(earlier) >= 2 && /^\W*[a-z]+\s/.test(text));
}

/** A pattern for any of these phrases, also when they are spelled as one name. The longest wins. */
export function anyOf(phrases: readonly string[]): RegExp {
  const longestFirst = phrases.toSorted((one, other) => other.length - one.length);
  const spelled = longestFirst.map((phrase) => phrase.replace(/[ _-]/g, String.raw`[\s_-]*`));
  return new RegExp(`(?<![a-z_])(?:${spelled.join('|')})(?![a-z_])`, 'i');
}

/** What every spelling of a phrase has in common. */
export const keyOf = (phrase: string): string => phrase.toLowerCase().replace(/[\s_-]/g, '');

/** Programs try a call to learn what the card can do, and note its failure at these levels. */
export const PROBING = /\b(?:DEBUG|TRACE|DIAG|NCCL\s+INFO|NVSHMEM\s+INFO)\b|<(?:info|debug|trace)>/;

/** Words that only a program that uses RDMA prints. */
export const ABOUT_RDMA =
  /(?<![a-z])(?:w?rdma|ibv_|ibverbs|verbs|mlx[45]|roce|infiniband|ib|o2ib|ib_\w+|qpn?|wc|cqe?|wr_?id|[lr]key|work\s*(?:completion|request)|queue\s*pair|vend(?:or)?[\s_]*err)(?![a-z])|rdma|\bibv_/i;
