// touchlog's guard. `touchlog hook install` wrote this file, and `touchlog hook uninstall` removes it.
import { execFile } from "node:child_process";

// Resolves to the reason for denying the call, or to nothing. Whatever goes wrong lets the call pass.
async function askGuard(event) {
  try {
    const output = await new Promise((resolve) => {
      const child = execFile("/bin/sh", ["-c", $command], { timeout: 10000 }, (_, stdout) => resolve(stdout));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify(event));
    });
    return JSON.parse(output).reason;
  } catch {
    return undefined;
  }
}
