// A terminal profile that starts an agent under `turnd run`.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { showFailure } from "./messages";
import { findProgram, findTurnd } from "./programs";

const KNOWN_AGENTS = ["claude", "codex", "gemini", "opencode", "aider"];

export async function agentTerminal(): Promise<vscode.TerminalOptions | undefined> {
  const turnd = findTurnd();
  if (!turnd)
    throw new Error("turnd was not found. Run “pipx install .” in a clone of turnd, or set turnd.path.");
  const agents = new Map<string, string[]>();
  for (const name of KNOWN_AGENTS) {
    const program = findProgram(name);
    if (program) agents.set(name, [program]);
  }
  const configured = vscode.workspace.getConfiguration("turnd").get<Record<string, string[]>>("agents", {});
  for (const [name, words] of Object.entries(configured)) agents.set(name, words);
  if (agents.size === 0)
    throw new Error(
      `None of ${KNOWN_AGENTS.join(", ")} was found. Name your agent in the setting turnd.agents.`,
    );

  const names = [...agents.keys()];
  const name =
    names.length === 1
      ? names[0]
      : await vscode.window.showQuickPick(names, { title: "Which agent?", ignoreFocusOut: true });
  if (name === undefined) return undefined;
  return {
    name,
    shellPath: turnd,
    shellArgs: ["run", "--", ...(agents.get(name) ?? [])],
    iconPath: new vscode.ThemeIcon("history"),
  };
}

export async function terminalOf(processes: number[]): Promise<vscode.Terminal | undefined> {
  const { terminals } = vscode.window;
  // A terminal that failed to start never tells its process.
  const ids = await Promise.all(terminals.map((terminal) => Promise.race([terminal.processId, sleep(100)])));
  return terminals.find((_, index) => processes.includes(ids[index] ?? -1));
}

export function provideTerminalProfile(context: vscode.ExtensionContext): void {
  context.subscriptions.push(
    vscode.window.registerTerminalProfileProvider("turnd.agent", {
      async provideTerminalProfile() {
        const options = await agentTerminal().catch(showFailure);
        if (!options) throw new vscode.CancellationError();
        // VS Code does not open the panel for a contributed profile.
        const opening = vscode.window.onDidOpenTerminal((terminal) => {
          opening.dispose();
          terminal.show();
        });
        return new vscode.TerminalProfile(options);
      },
    }),
  );
}
