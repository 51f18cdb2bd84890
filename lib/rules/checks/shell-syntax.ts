// shell-quote reads a line break as a space and a here-document as commands, and either could fake a pass.
import { wordAt } from "./shell-words.ts";

/** What follows a command. The last one is followed by `;`. */
export type Joint = ";" | "&&" | "||" | "|" | "&";

/** A simple command, or a group of them in brackets. */
export interface ShellCommand {
  /** Without their quotes. A substitution stays as it was written. */
  words: string[];
  group: ShellCommand[] | undefined;
  /** It redirects output to a file. */
  writes: boolean;
  joint: Joint;
}

type Redirection = "input" | "output" | "document";

const MAX_GROUP_DEPTH = 8;

/** The usual way to pass a commit message. Its prose may hold any quotes and brackets. */
const QUOTED_DOCUMENT = /\$\(cat <<-? ?(['"]?)(\w+)\1\n.*?\n[ \t]*\2\s*\)/gs;

const isDescriptor = (text: string): boolean => text.length === 1 && text >= "0" && text <= "9";
const isFile = (target: string): boolean => !isDescriptor(target) && target !== "-" && !target.startsWith("/dev/");

/** Reads a script once, a character at a time, since every shell call of a run with `mustPass` is read as it arrives. */
class Parser {
  private at = 0;
  private list: ShellCommand[] = [];
  private command = blank();
  private readonly outer: { list: ShellCommand[]; command: ShellCommand }[] = [];
  /** The delimiters of the here-documents that start on the next line. */
  private readonly hereDocuments: string[] = [];
  /** The redirection whose target is the next word. */
  private redirection: Redirection | undefined;

  constructor(private readonly text: string) {}

  parse(): ShellCommand[] | undefined {
    while (this.at < this.text.length) if (!this.readToken()) return undefined;
    this.finish(";");
    return this.outer.length ? undefined : this.list;
  }

  /** False if the script cannot be read on. */
  private readToken(): boolean {
    switch (this.text[this.at++]) {
      case " ":
      case "\t":
      case "\r":
        break;
      case "#":
        this.at = this.lineEnd();
        break;
      case "\n":
        this.finish(";");
        for (const delimiter of this.hereDocuments.splice(0)) this.skipHereDocument(delimiter);
        break;
      case ";":
        this.finish(";");
        break;
      case "&":
        if (this.takes(">")) this.redirect("output", ">");
        else this.finish(this.takes("&") ? "&&" : "&");
        break;
      case "|":
        if (this.takes("&")) this.finish("|");
        else this.finish(this.takes("|") ? "||" : "|");
        break;
      case ">":
        this.redirect("output", ">&|");
        break;
      case "<":
        if (!this.takes("<")) this.redirect("input", "&");
        else if (this.takes("<")) this.redirect("input", "");
        else this.redirect("document", "-");
        break;
      case "(":
        return this.openGroup();
      case ")":
        return this.closeGroup();
      case "\\":
        return this.takes("\n") || this.readWord(this.at - 1);
      default:
        return this.readWord(this.at - 1);
    }
    return true;
  }

  private get next(): string {
    return this.at < this.text.length ? this.text.charAt(this.at) : "";
  }

  /** Moves past the next character if it is this one. */
  private takes(char: string): boolean {
    const isNext = this.next === char;
    if (isNext) this.at++;
    return isNext;
  }

  /** The operator may go on with one of `endings`. */
  private redirect(redirection: Redirection, endings: string): void {
    if (this.next && endings.includes(this.next)) this.at++;
    this.redirection = redirection;
  }

  private readWord(from: number): boolean {
    const word = wordAt(this.text, from);
    if (!word) return false;
    const { value, end } = word;
    this.at = end;
    // The 2 of `2>` is part of the redirection.
    if (end === from + 1 && isDescriptor(value) && (this.next === "<" || this.next === ">")) return true;
    if (!this.redirection) this.command.words.push(value);
    else if (this.redirection === "document") this.hereDocuments.push(value);
    else if (this.redirection === "output") this.command.writes ||= isFile(value);
    this.redirection = undefined;
    return true;
  }

  private openGroup(): boolean {
    this.outer.push({ list: this.list, command: this.command });
    [this.list, this.command, this.redirection] = [[], blank(), undefined];
    return this.outer.length <= MAX_GROUP_DEPTH;
  }

  private closeGroup(): boolean {
    this.finish(";");
    const opened = this.outer.pop();
    if (!opened) return false;
    opened.command.group = this.list;
    [this.list, this.command] = [opened.list, opened.command];
    return true;
  }

  /** Adds the command in hand to the list unless it is empty, and begins the next. */
  private finish(joint: Joint): void {
    const { command } = this;
    if (!command.words.length && !command.group && !command.writes) return;
    command.joint = joint;
    this.list.push(command);
    this.command = blank();
  }

  private lineEnd(): number {
    const end = this.text.indexOf("\n", this.at);
    return end < 0 ? this.text.length : end;
  }

  private skipHereDocument(delimiter: string): void {
    while (this.at < this.text.length) {
      const line = this.text.slice(this.at, this.lineEnd());
      this.at += line.length + 1;
      if (line.trim() === delimiter) return;
    }
  }
}

const blank = (): ShellCommand => ({ words: [], group: undefined, writes: false, joint: ";" });

/** The commands of a POSIX shell script, or undefined if its quotes or brackets do not close. */
export function parseShell(script: string): ShellCommand[] | undefined {
  return new Parser(script.includes("<<") ? script.replace(QUOTED_DOCUMENT, "$(cat)") : script).parse();
}
