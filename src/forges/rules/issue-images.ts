const MB = 1024 * 1024;

/** In base64, each image stays under Anthropic's 5 MB limit, and the total stays under the 10 MB that claude reads. */
export const IMAGE_LIMITS = { count: 10, bytesEach: 3.5 * MB, bytesInAll: 7 * MB };

/** The formats that every vendor's models accept, by file extension. */
export const IMAGE_FORMATS = {
  png: { mediaType: "image/png", starts: /^\x89PNG/ },
  jpg: { mediaType: "image/jpeg", starts: /^\xff\xd8\xff/ },
  gif: { mediaType: "image/gif", starts: /^GIF8/ },
  webp: { mediaType: "image/webp", starts: /^RIFF.{4}WEBP/s },
};
export type ImageFormat = keyof typeof IMAGE_FORMATS;

/** Detects the format from the content, because a forge answers an invalid token with its sign-in page. */
export function detectImageFormat(bytes: Uint8Array): ImageFormat | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  return (Object.keys(IMAGE_FORMATS) as ImageFormat[]).find((format) => IMAGE_FORMATS[format].starts.test(start));
}

const IMAGE = /!\[[^\]]{0,1000}\]\(\s*<?([^\s)>]+)|<img\s[^>]{0,2000}?(?<![\w-])src=["']([^"']+)/gi;

/** Lists the addresses of the images in Markdown or HTML, in order. */
export function findImageUrls(text: string, base: string): URL[] {
  const written = [...text.matchAll(IMAGE)].map(([, markdown, html = ""]) => markdown ?? html.replaceAll("&amp;", "&"));
  return [...new Set(written)].flatMap((url) => (URL.canParse(url, base) ? new URL(url, base) : []));
}
