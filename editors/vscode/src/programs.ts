// Finds turnctl, turnd and the agents. Only absolute places count, so an open repository cannot supply a program.
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return path.isAbsolute(file) && fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string): string | undefined {
  // pipx and uv install into ~/.local/bin, which a desktop's PATH often lacks.
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), path.join(os.homedir(), ".local/bin")];
  return folders.map((folder) => path.join(folder, name)).find(isProgram);
}

export function configuredTurnctl(): string {
  return vscode.workspace
    .getConfiguration("turnd")
    .get("path", "")
    .replace(/^~(?=\/)/, os.homedir());
}

export function findTurnctl(): string | undefined {
  const configured = configuredTurnctl();
  return configured ? [configured].find(isProgram) : findProgram("turnctl");
}

/** The turnd that was installed with that turnctl. */
export function findTurnd(): string | undefined {
  const turnctl = findTurnctl();
  return (
    turnctl &&
    [fs.realpathSync(turnctl), turnctl].map((file) => path.join(path.dirname(file), "turnd")).find(isProgram)
  );
}
