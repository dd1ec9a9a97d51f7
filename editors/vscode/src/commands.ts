// Each command finds what it is about, and leaves the rest to the server.
import * as vscode from "vscode";
import type { Decorations } from "./decorations";
import { compare } from "./diffs";
import type { Folders } from "./folders";
import { showFailure } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";
import type { SourceControls } from "./sourceControl";
import { agentTerminal, terminalOf } from "./terminal";

/** A row of a tree or of Source Control, as a menu passes it. */
interface Row {
  target?: protocol.Target;
  uri?: string;
  processes?: number[];
}

function cursor(): protocol.Place | null {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file"
    ? { uri: editor.document.uri.toString(), line: editor.selection.active.line }
    : null;
}

export function registerCommands(
  context: vscode.ExtensionContext,
  server: Server,
  folders: Folders,
  controls: SourceControls,
  decorations: Decorations,
): void {
  const register = (name: string, run: (...rows: (Row | undefined)[]) => unknown) => {
    context.subscriptions.push(
      vscode.commands.registerCommand(`turnd.${name}`, async (...rows: (Row | undefined)[]) => {
        try {
          await run(...rows);
        } catch (error) {
          showFailure(error);
        }
      }),
    );
  };

  /** Runs on each selected row, or else on a whole folder. */
  const onTargets = (name: string, run: (target: protocol.Target) => Promise<unknown>) => {
    register(name, async (...rows) => {
      const targets = rows.flatMap((row) => row?.target ?? []);
      for (const target of targets.length > 0 ? targets : [await folders.choose()])
        if (target) await run(target);
    });
  };

  const inFile = (
    name: string,
    run: (marks: protocol.Marks & { target: protocol.Target }, place: protocol.Place) => Promise<unknown>,
  ) => {
    register(name, async () => {
      const place = cursor();
      const marks = place && (await (await server.running()).sendRequest(protocol.marks, { uri: place.uri }));
      if (place && marks?.target) await run({ ...marks, target: marks.target }, place);
      else void vscode.window.showInformationMessage("This file has no pending changes.");
    });
  };

  const jump = async (backwards: boolean) => {
    const place = await (
      await server.running()
    ).sendRequest(protocol.nextHunk, { start: cursor(), backwards });
    if (place)
      await vscode.window.showTextDocument(vscode.Uri.parse(place.uri), {
        selection: new vscode.Range(place.line, 0, place.line, 0),
      });
    else vscode.window.setStatusBarMessage("No pending changes are left in the files.", 4000);
  };

  for (const action of [
    "keep",
    "undo",
    "stage",
    "discard",
    "restore",
    "startTurn",
    "endTurn",
    "switchMode",
  ]) {
    onTargets(action, (target) => server.act(action, target));
  }
  // A view's title passes the row that has the focus, which may be another worktree's.
  for (const action of ["redo", "watch", "unwatch", "reset"])
    onTargets(action, ({ root }) => server.act(action, { root }));
  for (const action of ["keep", "undo"]) {
    onTargets(`${action}All`, ({ root }) => server.act(action, { root, selection: "pending" }));
    inFile(`${action}File`, ({ target }) => server.act(action, target));
    inFile(`${action}Hunk`, async ({ hunks }, { line }) => {
      const hunk =
        hunks.find(({ added }) => added.includes(line)) ??
        hunks.find((hunk) => hunk.line <= line && line <= hunk.last);
      if (hunk) await server.act(action, hunk.target);
      else vscode.window.setStatusBarMessage("There is no pending change at the cursor.", 4000);
    });
  }
  onTargets("commit", async (target) => {
    const box = controls.messageBox(target.root);
    if ((await server.act("commit", { ...target, text: box?.value })) && box) box.value = "";
  });
  onTargets("copyComments", async (target) => {
    const prompt = await server.act("comments", target);
    if (typeof prompt !== "string") return;
    await vscode.env.clipboard.writeText(prompt);
    if (await vscode.window.showInformationMessage("The comments are copied, as a prompt.", "Clear Them"))
      await server.act("clearComments", target);
  });
  onTargets("compare", (target) => compare(server, target));
  onTargets("reviewPending", ({ root }) => compare(server, { root, selection: "pending" }));
  inFile("reviewFile", ({ target }) => compare(server, target));
  register(
    "openFile",
    (row) => row?.uri && vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(row.uri)),
  );
  register("showTerminal", async (row) => (await terminalOf(row?.processes ?? []))?.show());
  register("nextHunk", () => jump(false));
  register("previousHunk", () => jump(true));
  register("toggleFileBlame", () => {
    decorations.toggleFileBlame();
  });
  register("restartServer", () => server.restart());
  register("startAgent", async () => {
    const options = await agentTerminal();
    if (options) vscode.window.createTerminal(options).show();
  });
}
