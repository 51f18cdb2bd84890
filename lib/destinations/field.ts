/** One input of a destination. The API's schema, the command's options and the console's form are all made from it. */
export interface Field {
  type: "url" | "text" | "list" | "headers" | "switch";
  label: string;
  help: string;
  example: string;
  optional?: true;
  /** Never shown again, and hidden where a reply echoes it. */
  secret?: true;
  /** What is used when it is left out. */
  fallback?: string | boolean;
  /** Its command-line option. The one field that has none is the command's argument. */
  flag?: string;
  /** A variable that the command reads when the option is not given. */
  env?: string;
  /** What the value, or each item of a list, must look like, and what to say if it does not. */
  format?: { pattern: RegExp; error: string };
}

export type FieldValue = string | string[] | Record<string, string> | boolean;

/** What is wrong, and in which item of a list or which header. */
export interface Fault {
  at?: number | string;
  error: string;
}

const MAX_CHARS = 2_048;
const MAX_ITEMS = 50;
const MAX_HEADERS_BYTES = 4_096;

/** The signing headers, and those that say how the request is framed and where it goes. */
const RESERVED_HEADER =
  /^(webhook-.*|content-(type|length|encoding)|host|connection|keep-alive|transfer-encoding|te|trailer|upgrade|expect)$/i;

export function faultOf(field: Field, value: FieldValue): Fault | undefined {
  if (typeof value === "boolean") return undefined;
  if (typeof value === "string") {
    const error = textError(field, value);
    return error ? { error } : undefined;
  }
  if (!Array.isArray(value)) return headersFault(value);
  if (!value.length || value.length > MAX_ITEMS) return { error: `expected 1 to ${MAX_ITEMS}, like ${field.example}` };
  return value.flatMap((item, at) => {
    const error = textError(field, item);
    return error ? { at, error } : [];
  })[0];
}

function textError({ type, format }: Field, text: string): string | undefined {
  if (text.length > MAX_CHARS) return `expected at most ${MAX_CHARS} characters`;
  if (type === "url") {
    if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
      return "expected a URL that starts with https://, or http:// for a local receiver";
    }
    const { username, password } = new URL(text);
    if (username || password) return "a URL cannot hold a user name or password";
  }
  return format?.pattern.test(text) === false ? format.error : undefined;
}

function headersFault(headers: Record<string, string>): Fault | undefined {
  // Whatever passes the checks below is ASCII, so its length is its size.
  if (JSON.stringify(headers).length > MAX_HEADERS_BYTES) {
    return { error: `expected at most ${MAX_HEADERS_BYTES} bytes in all` };
  }
  const seen = new Set<string>();
  for (const [at, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(at)) return { at, error: "not a valid header name" };
    if (RESERVED_HEADER.test(at)) return { at, error: "the service sets this header itself" };
    if (seen.has(at.toLowerCase())) return { at, error: "this header is given twice" };
    if (!/^[\t\x20-\x7e]*$/.test(value)) return { at, error: "expected printable ASCII on one line" };
    seen.add(at.toLowerCase());
  }
  return undefined;
}

/** A field as a person typed it: a list with commas or spaces, headers one a line. No error quotes a secret. */
export function readField(field: Field, typed: string): { value?: FieldValue; error?: string } {
  const text = typed.trim();
  if (!text) return field.optional ? {} : { error: `expected something like ${field.example}` };
  if (field.type === "headers") return readHeaders(field, text);
  if (field.type === "switch") {
    return /^(true|false)$/.test(text) ? { value: text === "true" } : { error: "expected true or false" };
  }
  const value = field.type === "list" ? text.split(/[\s,]+/).filter(Boolean) : text;
  const fault = faultOf(field, value);
  if (!fault) return { value };
  return { error: typeof fault.at === "number" ? `${value[fault.at]}: ${fault.error}` : fault.error };
}

function readHeaders(field: Field, text: string): ReturnType<typeof readField> {
  const headers = new Map<string, string>();
  for (const line of text.split(/\s*[\r\n]\s*/)) {
    const [, name, value = ""] = /^([^:\s]+)\s*:\s*(.*)$/.exec(line) ?? [];
    if (!name) return { error: 'expected "Name: value"' };
    if (headers.has(name)) return { error: `${name}: this header is given twice` };
    headers.set(name, value);
  }
  const value = Object.fromEntries(headers);
  const fault = faultOf(field, value);
  return fault ? { error: [fault.at, fault.error].filter(Boolean).join(": ") } : { value };
}
