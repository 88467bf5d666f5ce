import { execa } from "execa";
import { findProgram } from "../../host/programs.js";
import type { Environment } from "../../lib/environment.js";

export const INSTALL_BWRAP = "install bubblewrap (Linux only; the package is named bubblewrap)";

/** What bwrap prints when AppArmor lets it create a user namespace but gives it no rights there. */
const APPARMOR_SYMPTOMS = /setting up uid map: Permission denied|loopback: Failed RTM_NEW(?:ADDR|LINK)/;

const APPARMOR_FIX = [
  "Ubuntu 24.04's AppArmor rule (kernel.apparmor_restrict_unprivileged_userns) does this. Load its profile for bwrap:",
  "  sudo apt install apparmor-profiles",
  "  sudo install -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/",
  "  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict",
  "Or start Docker.",
].join("\n");

/** Returns advice for a bwrap that failed with this message. */
export function suggestBwrapFix(problem: string): string {
  return APPARMOR_SYMPTOMS.test(problem) ? APPARMOR_FIX : "Allow user namespaces for bwrap, or use --sandbox docker.";
}

export async function canRunBwrap(env: Environment): Promise<boolean> {
  const program = await findProgram("bwrap", env);
  const args = ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"];
  return program !== undefined && !(await execa(program, args, { reject: false, timeout: 30_000 })).failed;
}
