// No imports: the workflow bundle includes this file.

/** Wraps untrusted text in a Markdown code span, so that it renders as plain text. */
export function formatCodeSpan(text: string): string {
  return `\`${text.replace(/[`\s]+/g, " ").trim()}\``;
}
