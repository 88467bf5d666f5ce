import { createHash, X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";

const [MAGIC, FORMAT_VERSION, TRUSTED_CERTIFICATE] = [0xfeedfeed, 2, 2];
/** The password protects nothing here, and Java's tools assume this one. */
const PASSWORD = "changeit";

function integer(value: number, bytes = 4): Buffer {
  return Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
}

function text(value: string): Buffer[] {
  return [integer(value.length, 2), Buffer.from(value)];
}

/**
 * Builds a JKS file of Node's root certificates and these PEM ones. Java cannot read PEM, and `keytool` takes a second
 * for each certificate.
 */
export function javaTrustStore(added: readonly string[]): Buffer {
  const certificates = [...rootCertificates, ...added];
  const entries = certificates.flatMap((pem, index) => {
    const { raw } = new X509Certificate(pem);
    const createdAt = integer(0, 8);
    return [
      integer(TRUSTED_CERTIFICATE),
      ...text(`authority-${index}`),
      createdAt,
      ...text("X.509"),
      integer(raw.length),
      raw,
    ];
  });
  const body = Buffer.concat([integer(MAGIC), integer(FORMAT_VERSION), integer(certificates.length), ...entries]);
  // The phrase is part of the format.
  const digest = createHash("sha1").update(Buffer.from(PASSWORD, "utf16le").swap16()).update("Mighty Aphrodite");
  return Buffer.concat([body, digest.update(body).digest()]);
}
