// The sidebar's trees. The server makes every row.
import * as vscode from "vscode";
import type { Folders } from "./folders";
import { authorColor } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";
import { terminalOf } from "./terminal";

export function createSidebar(context: vscode.ExtensionContext, server: Server, folders: Folders): void {
  for (const name of ["sessions", "pending", "turns", "fileHistory", "overwritten"]) {
    const rows = new Rows(server, name);
    const view = vscode.window.createTreeView(`turnd.${name}`, { treeDataProvider: rows });
    context.subscriptions.push(
      view,
      server.onDidChange(() => {
        rows.refresh();
      }),
    );
    if (name === "pending") {
      folders.onDidChange(() => (view.badge = { value: folders.pendingCount, tooltip: "Pending files" }));
    } else if (name === "fileHistory") {
      const follow = (editor?: vscode.TextEditor) => {
        if (editor?.document.uri.scheme !== "file") return; // Stepping through its versions keeps the list.
        rows.uri = editor.document.uri.toString();
        view.description = vscode.workspace.asRelativePath(editor.document.uri);
        rows.refresh();
      };
      follow(vscode.window.activeTextEditor);
      context.subscriptions.push(vscode.window.onDidChangeActiveTextEditor(follow));
    }
  }
}

class Rows implements vscode.TreeDataProvider<protocol.Item> {
  uri: string | null = null;
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changes.event;

  constructor(
    private readonly server: Server,
    private readonly view: string,
  ) {}

  refresh(): void {
    this.changes.fire(undefined);
  }

  async getChildren(parent?: protocol.Item): Promise<protocol.Item[] | undefined> {
    if (Array.isArray(parent?.children)) return parent.children;
    const params = { view: this.view, parent: parent?.target ?? null, uri: this.uri };
    return this.server.read((client) => client.sendRequest(protocol.tree, params));
  }

  async getTreeItem(item: protocol.Item): Promise<vscode.TreeItem> {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const row = new vscode.TreeItem(
      item.label,
      item.children === null ? None : item.children === "ask" ? Collapsed : Expanded,
    );
    row.id = item.id;
    row.description = item.description;
    row.tooltip = item.tooltip;
    row.contextValue = item.actions.join(" ");
    row.iconPath = item.icon
      ? new vscode.ThemeIcon(item.icon, authorColor(item.color))
      : vscode.ThemeIcon.File;
    // The query keeps Git's badge for the file as it is now off a row about its past.
    if (item.uri) row.resourceUri = vscode.Uri.parse(item.uri).with({ query: "turnd" });
    if (item.children === null && item.actions.includes("compare"))
      row.command = { command: "turnd.compare", title: "Open Changes", arguments: [item] };
    const terminal = item.processes && (await terminalOf(item.processes));
    if (terminal) {
      row.tooltip = `${item.tooltip}\nIt runs in the terminal “${terminal.name}”.`;
      row.command = { command: "turnd.showTerminal", title: "Show Terminal", arguments: [item] };
    }
    return row;
  }
}
