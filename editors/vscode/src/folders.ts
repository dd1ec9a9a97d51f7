// The state of each open folder, shown as Explorer marks, a count, and context keys for menus.
import * as vscode from "vscode";
import { authorColor } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

/** A file in an author's group. The query gives it a badge of its own, apart from the Explorer's and Git's. */
export function uriInGroup(group: protocol.Group, file: protocol.FileMark): vscode.Uri {
  return vscode.Uri.parse(file.uri).with({ query: `turnd=${group.id}` });
}

export class Folders implements vscode.FileDecorationProvider {
  all: protocol.Folder[] = [];
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChange = this.changes.event;
  readonly onDidChangeFileDecorations = this.changes.event;
  private marks = new Map<string, protocol.FileMark>();
  private readonly status = vscode.window.createStatusBarItem(
    "turnd.pending",
    vscode.StatusBarAlignment.Left,
  );

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    this.status.name = "turnd";
    this.status.command = "turnd.reviewPending";
    context.subscriptions.push(
      this.status,
      vscode.window.registerFileDecorationProvider(this),
      server.onDidChange(() => this.refresh()),
    );
  }

  get pendingCount(): number {
    return this.all.reduce((sum, folder) => sum + folder.pending.length, 0);
  }

  provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const mark = this.marks.get(uri.toString());
    return mark && new vscode.FileDecoration(mark.badge, mark.tooltip, authorColor(mark.color));
  }

  /** The folder that a command without an object is about: the only one, or the user's choice. */
  async choose(): Promise<protocol.Target | undefined> {
    await this.server.running();
    if (this.all.length === 0) throw new Error("Open a project's folder first.");
    const roots = this.all.map(({ root }) => root);
    const root =
      roots.length === 1 ? roots[0] : await vscode.window.showQuickPick(roots, { title: "Which folder?" });
    return root === undefined ? undefined : { root };
  }

  private async refresh(): Promise<void> {
    this.all = (await this.server.read((client) => client.sendRequest(protocol.folders, {}))) ?? [];
    this.marks = new Map();
    for (const { pending, groups } of this.all) {
      for (const file of pending) this.marks.set(vscode.Uri.parse(file.uri).toString(), file);
      for (const group of groups)
        for (const file of group.files) this.marks.set(uriInGroup(group, file).toString(), file);
    }
    const some = (key: "recorded" | "watched" | "working") => this.all.some((folder) => folder[key]);
    for (const key of ["recorded", "watched", "working"] as const)
      void vscode.commands.executeCommand("setContext", `turnd.${key}`, some(key));
    this.status.text = `$(${some("working") ? "sync~spin" : "history"}) ${this.pendingCount} pending`;
    this.status.tooltip = "Files with agents' changes that you have not kept, undone or committed";
    if (some("recorded")) this.status.show();
    else this.status.hide();
    this.changes.fire(undefined);
  }
}
