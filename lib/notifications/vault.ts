import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import type { Secrets } from "../platform/services.ts";
import type { SubscriptionRef } from "../store/items/subscriptions.ts";

const FORMAT = "v1";
const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts subscribers' credentials. Each subscription has its own key, so a value copied to another is useless. */
export interface Vault {
  seal(ref: SubscriptionRef, value: unknown): string;
  open<T>(ref: SubscriptionRef, sealed: string): T;
}

export async function openVault(secrets: Secrets): Promise<Vault> {
  const material = await secrets.encryptionKey();
  const cipherKey = ({ tenant, id }: SubscriptionRef): Buffer =>
    Buffer.from(hkdfSync("sha256", material, "runfeed subscription", `${tenant}#${id}`, 32));

  return {
    seal(ref, value) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv(CIPHER, cipherKey(ref), nonce);
      const text = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
      return `${FORMAT}.${Buffer.concat([nonce, text, cipher.getAuthTag()]).toString("base64url")}`;
    },
    open(ref, sealed) {
      const bytes = Buffer.from(sealed.slice(FORMAT.length + 1), "base64url");
      try {
        const decipher = createDecipheriv(CIPHER, cipherKey(ref), bytes.subarray(0, NONCE_BYTES));
        decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
        const text = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
        return JSON.parse(text.toString());
      } catch {
        throw new Error(`Cannot decrypt subscription ${ref.id}. Restore the encryption key that it was created with.`);
      }
    },
  };
}
