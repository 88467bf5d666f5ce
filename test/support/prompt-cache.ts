// A vendor's prompt cache serves the blocks at the start of a request that an earlier request had too.

/** A request's tools, instructions and messages, in the order in which the cache reads them. */
export function listCacheBlocks({ request }) {
  const body = JSON.parse(request, (key, value) => (key === "cache_control" ? undefined : value));
  const instructions = body.system ?? body.instructions ?? body.systemInstruction ?? [];
  // Anthropic takes a message's text either as a string or as one block.
  const toBlocks = (message) =>
    typeof message.content === "string" ? { ...message, content: [{ type: "text", text: message.content }] } : message;
  const messages = (body.messages ?? body.input ?? body.contents).map(toBlocks);
  return [body.tools ?? [], instructions, messages].flat().map((block) => JSON.stringify(block));
}

/** The bytes at the start of a request that are the same as in an earlier one. */
export function measureSharedPrefix(earlier, later) {
  const [before, after] = [earlier, later].map(listCacheBlocks);
  const end = before.findIndex((block, index) => block !== after[index]);
  return Buffer.byteLength(before.slice(0, end === -1 ? undefined : end).join(""));
}
