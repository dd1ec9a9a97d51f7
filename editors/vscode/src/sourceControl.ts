// A Source Control provider for each recorded folder, with a group for each author.
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { type Folders, uriInGroup } from "./folders";
import type * as protocol from "./protocol";

export class SourceControls implements vscode.Disposable {
  private readonly providers = new Map<string, Provider>();

  constructor(folders: Folders) {
    folders.onDidChange(() => {
      const recorded = folders.all.filter((folder) => folder.recorded);
      // With no server there are no folders. The providers stay then, and so does a half-written message.
      for (const [root, provider] of this.providers) {
        if (recorded.some((folder) => folder.root === root)) continue;
        provider.show([]);
        if (folders.all.length === 0) continue;
        provider.control.dispose();
        this.providers.delete(root);
      }
      for (const { root, uri, groups } of recorded) {
        const provider = this.providers.get(root) ?? new Provider(root, uri);
        this.providers.set(root, provider);
        provider.show(groups);
      }
    });
  }

  messageBox(root: string): vscode.SourceControlInputBox | undefined {
    return this.providers.get(root)?.control.inputBox;
  }

  dispose(): void {
    for (const { control } of this.providers.values()) control.dispose();
  }
}

class Provider {
  readonly control: vscode.SourceControl;
  private groups: vscode.SourceControlResourceGroup[] = [];
  private readonly contents = new WeakMap<vscode.SourceControlResourceGroup, protocol.Group>();

  constructor(root: string, uri: string) {
    // Menus pass these objects to commands, which read their `target`.
    this.control = Object.assign(vscode.scm.createSourceControl("turnd", "turnd", vscode.Uri.parse(uri)), {
      target: { root },
    });
    this.control.inputBox.placeholder = "Message ({0} to commit what is staged)";
    this.control.acceptInputCommand = { command: "turnd.commit", title: "Commit", arguments: [this.control] };
    this.control.count = 0; // Git counts the same files.
  }

  show(groups: protocol.Group[]): void {
    // Groups are drawn in the order in which they were made.
    const moved = this.groups.findIndex((group, index) => group.id !== groups[index]?.id);
    if (moved >= 0) for (const group of this.groups.splice(moved)) group.dispose();
    groups.forEach((group, index) => {
      const shown = (this.groups[index] ??= this.control.createResourceGroup(group.id, group.label));
      // New states replace the rows, and a click that is on its way to an old row is lost.
      if (isDeepStrictEqual(this.contents.get(shown), group)) return;
      this.contents.set(shown, group);
      Object.assign(shown, { label: group.label, target: group.target });
      shown.resourceStates = group.files.map((file) => ({
        resourceUri: uriInGroup(group, file),
        uri: file.uri,
        target: file.target,
        command: { command: "turnd.compare", title: "Open Changes", arguments: [{ target: file.target }] },
        decorations: { tooltip: file.tooltip, strikeThrough: file.badge === "D" },
      }));
    });
  }
}
