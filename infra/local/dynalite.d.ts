declare module "dynalite/actions/*" {
  export default function act(store: object, input: object, done: (error: unknown, output?: unknown) => void): void;
}

declare module "dynalite/validations/*" {
  const rules: {
    types: object;
    custom?: unknown;
    checkTypes(input: unknown, types: object): object;
    checkValidations(input: object, types: object, custom: unknown, store: object): void;
  };
  export default rules;
}
