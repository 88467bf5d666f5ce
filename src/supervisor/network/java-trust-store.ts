import { createHash, X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";

const [MAGIC, FORMAT_VERSION, TRUSTED_CERTIFICATE] = [0xfeedfeed, 2, 2];
/** The password protects nothing here, and Java's tools assume this one. */
const PASSWORD = "changeit";

function encodeInteger(value: number, bytes = 4): Buffer {
  return Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
}

function encodeText(value: string): Buffer[] {
  return [encodeInteger(value.length, 2), Buffer.from(value)];
}

/**
 * Builds a JKS file of Node's root certificates and these PEM ones. Java cannot read PEM, and `keytool` takes a second
 * for each certificate.
 */
export function buildJavaTrustStore(added: readonly string[]): Buffer {
  const certificates = [...rootCertificates, ...added];
  const entries = certificates.flatMap((pem, index) => {
    const { raw } = new X509Certificate(pem);
    const createdAt = encodeInteger(0, 8);
    return [
      encodeInteger(TRUSTED_CERTIFICATE),
      ...encodeText(`authority-${index}`),
      createdAt,
      ...encodeText("X.509"),
      encodeInteger(raw.length),
      raw,
    ];
  });
  const body = Buffer.concat([
    encodeInteger(MAGIC),
    encodeInteger(FORMAT_VERSION),
    encodeInteger(certificates.length),
    ...entries,
  ]);
  // The phrase is part of the format.
  const digest = createHash("sha1").update(Buffer.from(PASSWORD, "utf16le").swap16()).update("Mighty Aphrodite");
  return Buffer.concat([body, digest.update(body).digest()]);
}
