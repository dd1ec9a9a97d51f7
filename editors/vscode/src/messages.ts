import * as vscode from "vscode";

/** Notifications make links of `[text](address)`, also in a path or a prompt. */
export function unlinked(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function showFailure(error: unknown): void {
  void vscode.window.showErrorMessage(unlinked(error instanceof Error ? error.message : String(error)));
}

export function authorColor(index: number | null): vscode.ThemeColor | undefined {
  return index === null ? undefined : new vscode.ThemeColor(`turnd.author${index + 1}`);
}
