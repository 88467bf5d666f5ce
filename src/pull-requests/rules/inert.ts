import { clip, fence, printable, toOneLine } from "../../lib/text.js";

// Makes text from a story or an agent safe to post, so that it cannot close an issue, mention a user or skip CI. The
// characters that trigger those are replaced with full-width ones, which look alike and have no effect.

const REFERENCE = String.raw`[\w./-]{0,200}[#!]\d|GH-\d|https?:\/\/\S{1,300}?\/(?:issues|pulls?)\/\d`;
const ACTION = String.raw`\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|reopen(?:s|ed)?)\b`;
const CLOSING = new RegExp(String.raw`(${ACTION}[\s:*_]{0,20})(${REFERENCE})`, "gi");
const SKIP_CI = /\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]/gi;

function escapeReference(reference: string): string {
  return reference.replace(/[#!-]?(\d)$/, "＃$1");
}

function disableCommands(text: string): string {
  return text
    .replace(CLOSING, (_, action: string, reference: string) => action + escapeReference(reference))
    .replace(SKIP_CI, "($1)");
}

/** Escapes text for a title or a commit message, which cannot use a code fence. */
export function escapeLine(text: string, limit: number): string {
  const line = disableCommands(toOneLine(text))
    .replace(new RegExp(REFERENCE, "gi"), escapeReference)
    .replace(/@(?=[\w-])/g, "＠")
    .replaceAll("`", "'")
    .replace(/<(?=[a-z/!])/gi, "＜")
    .replaceAll("](", "] (")
    // Gitea treats the first two prefixes as a draft, and git treats `fixup!` and the like as rebase commands.
    .replace(/^(?:\[(wip|draft)\]|(wip|draft):|(fixup|squash|amend)!)/i, "($1$2$3)");
  return clip(line, limit);
}

/**
 * For a PR's body, in at most `limit` characters. The fence stops markup and mentions. Closing keywords are disarmed as
 * well, because a squash merge can copy the body into a commit message, where a fence means nothing.
 */
export function quoteBlock(text: string, limit: number): string {
  const cutNote = "\n[cut to fit; the run directory has the whole text]";
  // Breaking up long runs of backticks keeps the fence itself short.
  const safe = disableCommands(printable(text).trim()).replace(/`{16}(?=`)/g, "$& ");
  const room = limit - fence("`".repeat(16)).length;
  return fence(safe.length <= room ? safe : clip(safe, room - cutNote.length) + cutNote);
}
