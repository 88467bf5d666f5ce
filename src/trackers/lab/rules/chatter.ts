const CHATTER = new RegExp(
  `^(?:(?:i|we|m|am|re|are|ll|will|ve|still|now|just|currently) ){0,4}(?:${[
    "ok(?:ay)?|k|ack(?:nowledged)?|thanks?(?: you)?|thx|noted|got it|understood|roger(?: that)?|sure|yes|yep|hi|hello",
    "done|finished|wip|todo|tbd|n a|lgtm|sounds good|will do|on it|ping|bump|update|status(?: update)?|no updates?",
    "(?:work )?in progress|making progress|progress update|almost (?:done|there)|stay tuned|more|one moment|stand by",
    "(?:will )?(?:update|report back|get back to you|keep you posted)",
    "(?:start(?:ing|ed)?|begin(?:ning)?|continuing|work(?:ing)?|look(?:ing)?|investigating|tak(?:e|ing) a look|claim(?:ing|ed)|picking)(?: work)?(?: (?:on|at|into))?(?: (?:it|this|that|(?:the|this) (?:issue|task)))?(?: up)?",
  ].join("|")})(?: (?:now|soon|shortly|later|yet|today|right now))?$`,
);

/** Whether a text is empty, or has only acknowledgments and progress updates. */
export function isChatter(text: string): boolean {
  const phrases = text.toLowerCase().split(/[.,;:!?\n…–—]+| - /);
  const words = phrases.map((phrase) => phrase.replace(/[^\p{L}\p{N}]+/gu, " ").trim());
  return words.every((phrase) => /^\d?$/.test(phrase) || CHATTER.test(phrase));
}
