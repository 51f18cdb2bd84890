const MAX_TEXTS = 500;

/**
 * `derive`, worked out once for a text that comes with call after call, such as a tool's name or a stated command.
 * Keeping an order of use would cost more than working the texts out again when there are too many.
 */
export function remembered<T extends object>(derive: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    let value = known.get(text);
    if (value) return value;
    if (known.size >= MAX_TEXTS) known.clear();
    value = derive(text);
    known.set(text, value);
    return value;
  };
}
