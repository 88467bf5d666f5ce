import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { INSIDE } from "../lib/sandbox-paths.js";
import type { Mount } from "./sandbox.js";

export interface User {
  uid: number;
  gid: number;
}

/** Returns the host's user, so that files keep their owner. Root is replaced by an ordinary user. */
export function getSandboxUser(): User {
  const uid = process.getuid?.() ?? 0;
  return uid === 0 ? { uid: 1000, gid: 1000 } : { uid, gid: process.getgid?.() ?? uid };
}

/** Gives the user a name and a home, without which git, ssh and many test runners refuse to start. */
export async function writeIdentityFiles(systemDir: string, { uid, gid }: User): Promise<Mount[]> {
  const files = {
    passwd: `agent:x:${uid}:${gid}:agent:${INSIDE.home}:/bin/bash\nroot:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
    group: `agent:x:${gid}:\nroot:x:0:\nnogroup:x:65534:\n`,
    hosts: "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
    // Docker Desktop shows mounted files as root's, and a suite that makes commits needs an author.
    gitconfig: "[safe]\n\tdirectory = *\n[user]\n\tname = agent\n\temail = agent@localhost\n",
  };
  await mkdir(systemDir, { recursive: true });
  await Promise.all(Object.entries(files).map(([name, text]) => writeFile(join(systemDir, name), text)));
  return [
    { source: systemDir, target: INSIDE.system, writable: false },
    ...Object.keys(files).map((name) => ({ source: join(systemDir, name), target: `/etc/${name}`, writable: false })),
  ];
}
