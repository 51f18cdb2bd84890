import { crc32 } from "node:zlib";
import { digest } from "../contract/digest.ts";
import { isObject, type Json, object, objects, serialise, text } from "./json.ts";

const MEDIA_TYPES = new Set<unknown>(["image", "input_image", "audio", "document"]);

function blockText(block: unknown): string {
  if (!isObject(block)) return typeof block === "string" ? block : serialise(block);
  if (typeof block.text === "string") return block.text;
  if (!MEDIA_TYPES.has(block.type)) return serialise(block);
  const format = text(block.mimeType) ?? text(object(block.source).media_type) ?? text(object(block.file).type);
  return mediaNote(format ?? String(block.type), block);
}

/** An image is one long string, which is far quicker to checksum than to serialise. */
const checksummed = (_name: string, value: unknown): unknown => (typeof value === "string" ? crc32(value) : value);

/** Stands for an image or the like. The digest keeps different ones from reading as the same result. */
export const mediaNote = (format: string, media: unknown): string =>
  `[${format} not stored, digest ${digest([serialise(media, checksummed)], 8)}]`;

/** A message's or a result's content as text. An image leaves a note in its place. */
export function contentText(content: unknown): string {
  if (content == null) return "";
  if (Array.isArray(content)) return content.map(blockText).join("\n");
  return isObject(content) && MEDIA_TYPES.has(content.type)
    ? blockText(content)
    : typeof content === "string"
      ? content
      : serialise(content);
}

/** What was said in a message, without its thinking, calls and attachments. */
export function spokenText(message: Json): string {
  const parts =
    text(message.content) ??
    objects(message.content)
      .flatMap((block) => text(block.text) ?? [])
      .join("\n");
  return parts.trim();
}
