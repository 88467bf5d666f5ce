// No imports: the workflow bundle includes this file.

/** Somebody else's words, for a page that renders Markdown. */
export function codeSpan(text: string): string {
  return `\`${text.replace(/[`\s]+/g, " ").trim()}\``;
}
