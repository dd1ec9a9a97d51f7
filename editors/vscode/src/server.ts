// Runs `turnctl lsp`, and answers its questions.
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { unlinked } from "./messages";
import { configuredTurnctl, findTurnctl } from "./programs";
import * as protocol from "./protocol";

export class Server implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  /** The history has changed, or the server has come or gone. */
  readonly onDidChange = this.changes.event;
  private readonly log = vscode.window.createOutputChannel("turnd", { log: true });
  private client: lsp.LanguageClient | undefined;
  private starting = Promise.resolve();

  restart(): Promise<void> {
    return (this.starting = this.starting.then(() => this.start()));
  }

  /** The client, for what the user has asked for. It throws if there is no server. */
  async running(): Promise<lsp.LanguageClient> {
    await this.starting;
    if (!this.client?.isRunning())
      throw new Error("The turnd server is not running. Run “turnd: Restart Server”.");
    return this.client;
  }

  /** Asks for something to draw. Without an answer nothing is drawn, and the log says why. */
  async read<T>(ask: (client: lsp.LanguageClient) => Promise<T>): Promise<T | undefined> {
    try {
      return await ask(await this.running());
    } catch (error) {
      this.log.warn(String(error));
      return undefined;
    }
  }

  async act(action: string, target: object): Promise<unknown> {
    const client = await this.running();
    const params = { command: `turnctl.${action}`, arguments: [target] };
    const progress = { location: vscode.ProgressLocation.Window, title: "turnd" };
    return vscode.window.withProgress<unknown>(progress, () =>
      client.sendRequest(lsp.ExecuteCommandRequest.type, params),
    );
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(String(error));
    });
  }

  dispose(): void {
    this.changes.dispose();
  }

  private async start(): Promise<void> {
    await this.stop();
    const command = findTurnctl();
    if (!command) {
      void this.explainMissing();
      return;
    }
    const client = new lsp.LanguageClient(
      "turnd",
      { command, args: ["lsp"] },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: { extension: true },
        markdown: {
          isTrusted: { enabledCommands: ["turnctl.keep", "turnctl.undo", "turnctl.stage", "turnd.compare"] },
        },
        middleware: { provideInlayHints: () => [] }, // The lenses and the line's blame name the turn.
        outputChannel: this.log,
        revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
        errorHandler: {
          error: () => ({ action: lsp.ErrorAction.Continue }),
          closed: () => {
            if (this.client === client) void this.explainStopped();
            return { action: lsp.CloseAction.DoNotRestart, handled: true };
          },
        },
      },
    );
    this.client = client;
    try {
      await client.start();
    } catch (error) {
      this.log.error(String(error)); // `closed` tells the user.
      return;
    }
    client.onNotification(protocol.changed, () => {
      this.changes.fire();
    });
    client.onNotification(lsp.ShowMessageNotification.type, tell);
    client.onRequest(lsp.ShowMessageRequest.type, ask);
    client.onRequest(
      protocol.input,
      async (box) =>
        (await vscode.window.showInputBox({ ...box, prompt: unlinked(box.prompt), ignoreFocusOut: true })) ??
        null,
    );
    client.onRequest(protocol.save, async ({ uris }) => {
      const saved = await Promise.all(uris.map(async (uri) => vscode.workspace.save(vscode.Uri.parse(uri))));
      return saved.every(Boolean);
    });
    this.announce("running");
  }

  private announce(state: "running" | "missing" | "stopped"): void {
    void vscode.commands.executeCommand("setContext", "turnd.server", state);
    this.changes.fire();
  }

  private async explainMissing(): Promise<void> {
    this.announce("missing");
    const configured = configuredTurnctl();
    const problem = configured
      ? `The setting turnd.path is ${configured}, which is not the absolute path of a program.`
      : "turnctl was not found. Run “pipx install .” in a clone of turnd, or set turnd.path.";
    const choice = await vscode.window.showErrorMessage(unlinked(problem), "Try Again", "Open Settings");
    if (choice === "Try Again") await this.restart();
    if (choice === "Open Settings")
      await vscode.commands.executeCommand("workbench.action.openSettings", "turnd.path");
  }

  private async explainStopped(): Promise<void> {
    this.announce("stopped");
    const choice = await vscode.window.showErrorMessage(
      "The turnd server has stopped. Recording goes on without it.",
      "Restart",
      "Show Log",
    );
    if (choice === "Restart") await this.restart();
    if (choice === "Show Log") this.log.show();
  }
}

function tell({ type, message }: lsp.ShowMessageParams): void {
  const text = unlinked(message);
  if (type === lsp.MessageType.Error) void vscode.window.showErrorMessage(text);
  else if (type === lsp.MessageType.Warning) void vscode.window.showWarningMessage(text);
  else void vscode.window.showInformationMessage(text);
}

/** The server asks only before it writes, so its questions are modal. */
async function ask({
  message,
  actions = [],
}: lsp.ShowMessageRequestParams): Promise<lsp.MessageActionItem | null> {
  const [question = "", ...detail] = message.split("\n");
  const choices = actions.filter(({ title }) => title !== "Cancel"); // The dialog has its own.
  return (
    (await vscode.window.showWarningMessage(
      question,
      { modal: true, detail: detail.join("\n") },
      ...choices,
    )) ?? null
  );
}
