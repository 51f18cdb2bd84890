// Apart from the schemas, so that a hook can read its flags without loading zod.

export const MAX_COMMAND_CHARS = 500;
export const MAX_REASON_CHARS = 500;
export const MAX_VERIFY_DETAIL_BYTES = 1_000;
export const MAX_EXPECTED_SECONDS = 366 * 86_400;
