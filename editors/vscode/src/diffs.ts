// Diff editors. A side's address holds its target, so an open diff survives a reload.
import * as vscode from "vscode";
import * as protocol from "./protocol";
import type { Server } from "./server";

const SCHEME = "turnd";

function address({ uri, target }: protocol.Side): vscode.Uri {
  const file = vscode.Uri.parse(uri);
  return target ? file.with({ scheme: SCHEME, query: JSON.stringify(target) }) : file;
}

export function provideContents(context: vscode.ExtensionContext, server: Server): void {
  const changes = new vscode.EventEmitter<vscode.Uri>();
  context.subscriptions.push(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changes.event,
      provideTextDocumentContent: async (uri) =>
        (await server.running()).sendRequest(protocol.content, JSON.parse(uri.query) as protocol.Target),
    }),
    server.onDidChange(() => {
      for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === SCHEME) changes.fire(uri);
    }),
  );
}

export async function compare(server: Server, target: protocol.Target): Promise<void> {
  const { title, files } = await (await server.running()).sendRequest(protocol.compare, target);
  const [first, second] = files;
  if (!first) {
    void vscode.window.showInformationMessage("There are no changes to show.");
  } else if (!second) {
    await vscode.commands.executeCommand("vscode.diff", address(first.before), address(first.after), title);
  } else {
    const rows = files.map(({ before, after }) => [
      vscode.Uri.parse(after.uri),
      address(before),
      address(after),
    ]);
    await vscode.commands.executeCommand("vscode.changes", title, rows);
  }
}
