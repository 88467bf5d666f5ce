const MB = 1024 * 1024;

/** In base64 one image stays under Anthropic's 5 MB, and all of them under the 10 MB that claude reads. */
export const IMAGE_LIMITS = { count: 10, bytesEach: 3.5 * MB, bytesInAll: 7 * MB };

/** The formats that every vendor's models take, by their extensions. */
export const IMAGE_FORMATS = {
  png: { mediaType: "image/png", starts: /^\x89PNG/ },
  jpg: { mediaType: "image/jpeg", starts: /^\xff\xd8\xff/ },
  gif: { mediaType: "image/gif", starts: /^GIF8/ },
  webp: { mediaType: "image/webp", starts: /^RIFF.{4}WEBP/s },
};
export type ImageFormat = keyof typeof IMAGE_FORMATS;

/** By what the file holds. A forge without a valid token answers with its sign-in page. */
export function detectImageFormat(bytes: Uint8Array): ImageFormat | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  return (Object.keys(IMAGE_FORMATS) as ImageFormat[]).find((format) => IMAGE_FORMATS[format].starts.test(start));
}

const IMAGE = /!\[[^\]]{0,1000}\]\(\s*<?([^\s)>]+)|<img\s[^>]{0,2000}?(?<![\w-])src=["']([^"']+)/gi;

/** The addresses of the images that Markdown or HTML shows, in order. */
export function imageUrlsIn(text: string, base: string): URL[] {
  const written = [...text.matchAll(IMAGE)].map(([, markdown, html = ""]) => markdown ?? html.replaceAll("&amp;", "&"));
  return [...new Set(written)].flatMap((url) => (URL.canParse(url, base) ? new URL(url, base) : []));
}
