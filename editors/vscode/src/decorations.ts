// What is drawn in a file: pending lines, kept lines, and blame.
import * as vscode from "vscode";
import { authorColor } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

const TYPING_PAUSE_MS = 150;

function onLine(line: number): vscode.Range {
  return new vscode.Range(line, 0, line, 0);
}

function atEnd(document: vscode.TextDocument, line: number): vscode.Range {
  const end = document.validatePosition(new vscode.Position(line, Number.MAX_SAFE_INTEGER));
  return new vscode.Range(end, end);
}

export class Decorations {
  private readonly types;
  private readonly blames = new WeakMap<vscode.TextDocument, protocol.BlameRun[]>();
  private wholeFileBlame = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    const create = vscode.window.createTextEditorDecorationType;
    const icon = (name: string) => ({
      gutterIconPath: context.asAbsolutePath(`media/${name}.svg`),
      gutterIconSize: "contain",
    });
    const ruler = (color: string) => ({
      overviewRulerColor: new vscode.ThemeColor(color),
      overviewRulerLane: vscode.OverviewRulerLane.Center,
    });
    this.types = {
      added: create({
        isWholeLine: true,
        backgroundColor: new vscode.ThemeColor("diffEditor.insertedLineBackground"),
        ...ruler("editorGutter.addedBackground"),
      }),
      removed: create({
        ...icon("removed"),
        ...ruler("editorGutter.deletedBackground"),
        after: { margin: "0 0 0 1.5em", color: new vscode.ThemeColor("errorForeground") },
      }),
      kept: create(icon("kept")),
      lineBlame: create({
        after: {
          margin: "0 0 0 3em",
          color: new vscode.ThemeColor("editorCodeLens.foreground"),
          fontStyle: "italic",
        },
      }),
      fileBlame: create({ before: { width: "24ch", margin: "0 1ch 0 0" } }),
    };
    context.subscriptions.push(
      ...Object.values(this.types),
      server.onDidChange(() => {
        this.redraw();
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => {
        this.redraw();
      }),
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.redraw();
      }),
      vscode.workspace.onDidChangeConfiguration(() => {
        this.redraw();
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
        this.drawLineBlame(textEditor);
      }),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (document.uri.scheme !== "file" || contentChanges.length === 0) return;
        this.blames.delete(document);
        clearTimeout(this.timer);
        this.timer = setTimeout(() => {
          this.redraw();
        }, TYPING_PAUSE_MS);
      }),
    );
  }

  toggleFileBlame(): void {
    this.wholeFileBlame = !this.wholeFileBlame;
    this.redraw();
  }

  private redraw(): void {
    for (const editor of vscode.window.visibleTextEditors)
      if (editor.document.uri.scheme === "file") void this.draw(editor);
  }

  private async draw(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const { version } = document;
    const params = { uri: document.uri.toString() };
    const marks = await this.server.read((client) => client.sendRequest(protocol.marks, params));
    if (document.version !== version) return;
    const hunks = marks?.hunks ?? [];
    if (editor === vscode.window.activeTextEditor)
      void vscode.commands.executeCommand("setContext", "turnd.fileIsPending", hunks.length > 0);
    editor.setDecorations(this.types.added, hunks.flatMap(({ added }) => added).map(onLine));
    editor.setDecorations(this.types.kept, (marks?.kept ?? []).map(onLine));
    editor.setDecorations(
      this.types.removed,
      hunks
        .flatMap(({ removed }) => removed)
        .map(({ line, count }) => ({
          range: atEnd(document, line),
          renderOptions: { after: { contentText: `−${count}` } },
        })),
    );

    const runs = (await this.server.read((client) => client.sendRequest(protocol.blame, params))) ?? [];
    if (document.version !== version) return;
    this.blames.set(document, runs);
    this.drawLineBlame(editor);
    editor.setDecorations(
      this.types.fileBlame,
      (this.wholeFileBlame ? runs : []).flatMap((run) =>
        Array.from({ length: run.count }, (_, offset) => ({
          range: onLine(run.line + offset),
          renderOptions: {
            before: {
              contentText: (offset === 0 && run.label) || "\u00a0",
              color: authorColor(run.color) ?? new vscode.ThemeColor("editorCodeLens.foreground"),
            },
          },
        })),
      ),
    );
  }

  private drawLineBlame(editor: vscode.TextEditor): void {
    const { line } = editor.selection.active;
    const wanted = vscode.workspace.getConfiguration("turnd").get<boolean>("lineBlame");
    const run = this.blames
      .get(editor.document)
      ?.find((run) => run.line <= line && line < run.line + run.count);
    const shown =
      wanted && run?.summary
        ? [{ range: atEnd(editor.document, line), renderOptions: { after: { contentText: run.summary } } }]
        : [];
    editor.setDecorations(this.types.lineBlame, shown);
  }
}
