import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { bare } from "../../host/addresses.js";

/** A server's key and certificate, and the authority that a client has to trust. All are PEM. */
export interface Identity {
  key: string;
  cert: string;
  authority: string;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 24 * 3600 * 1000;

/**
 * Creates a certificate with which the supervisor can answer as these hosts. That lets it add a token to requests for
 * an HTTPS registry whose address is fixed in a lock file. The authority signs only this certificate, and its key is
 * then discarded.
 */
export async function createIdentity(hosts: readonly string[]): Promise<Identity> {
  const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [own, server] = await Promise.all([newKeys(), newKeys()]);
  const issuer = "CN=story-develop sandbox authority";
  // The validity is long because a job's deadline does not count the time that its host sleeps.
  const validity = { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + 90 * DAY_MS) };
  const signed = { ...validity, issuer, signingKey: own.privateKey, signingAlgorithm: ALGORITHM };
  const authority = await x509.X509CertificateGenerator.create({
    ...signed,
    subject: issuer,
    publicKey: own.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  });
  const cert = await x509.X509CertificateGenerator.create({
    ...signed,
    subject: "CN=story-develop broker",
    publicKey: server.publicKey,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(
        hosts.map(bare).map((value) => ({ type: isIP(value) ? "ip" : "dns", value })),
      ),
      await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
    ],
  });
  const key = KeyObject.from(server.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { key, cert: cert.toString("pem"), authority: authority.toString("pem") };
}
