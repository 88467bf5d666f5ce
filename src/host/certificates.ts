import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import type { Environment } from "../lib/environment.js";

const VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
/** The folders to which an administrator adds certificate authorities, on Debian and on Red Hat. */
const ADDED = ["/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors"];
/** Only certificates are taken from a file, because it may also hold a private key. */
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----/g;

const stripWhitespace = (pem: string) => pem.replace(/\s/g, "");

/**
 * Returns, as PEM, the certificate authorities that this host trusts in addition to Node's own, such as a company's.
 */
export async function readCompanyCertificates(env: Environment, named: readonly string[] = []): Promise<string[]> {
  const added = await Promise.all(
    ADDED.map(async (folder) =>
      (await readdir(folder, { recursive: true }).catch(() => [])).map((name) => join(folder, name)),
    ),
  );
  const files = new Set([...VARIABLES.flatMap((name) => env[name] || []), ...named, ...added.flat()]);
  const texts = await Promise.all([...files].map((file) => readFile(file, "utf8").catch(() => "")));
  const found = new Map((texts.join("\n").match(CERTIFICATE) ?? []).map((pem) => [stripWhitespace(pem), pem]));
  if (found.size > 0) for (const pem of rootCertificates) found.delete(stripWhitespace(pem));
  return [...found.values()];
}
