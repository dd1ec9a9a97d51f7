import * as vscode from "vscode";
import { registerCommands } from "./commands";
import { Decorations } from "./decorations";
import { provideContents } from "./diffs";
import { Folders } from "./folders";
import { Server } from "./server";
import { createSidebar } from "./sidebar";
import { SourceControls } from "./sourceControl";
import { provideTerminalProfile } from "./terminal";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = (running = new Server());
  const folders = new Folders(context, server);
  const controls = new SourceControls(folders);
  createSidebar(context, server, folders);
  provideContents(context, server);
  provideTerminalProfile(context);
  registerCommands(context, server, folders, controls, new Decorations(context, server));
  context.subscriptions.push(
    server,
    controls,
    folders.onDidChange(() => offerRecordingOnce(context, folders)),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("turnd.path") && server.restart(),
    ),
  );
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function offerRecordingOnce(context: vscode.ExtensionContext, folders: Folders): Promise<void> {
  if (folders.all.length === 0 || context.globalState.get("offered")) return;
  await context.globalState.update("offered", true);
  if (folders.all.some((folder) => folder.recorded)) return;
  const choices = [
    { title: "Start an Agent", command: "turnd.startAgent" },
    { title: "Watch Always", command: "turnd.watch" },
  ];
  const choice = await vscode.window.showInformationMessage(
    "turnd has recorded nothing in this folder yet.",
    ...choices,
  );
  if (choice) await vscode.commands.executeCommand(choice.command);
}
