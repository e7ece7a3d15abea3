const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;

/** The media type of the bytes, whatever their name or label says. The API refuses an image with the wrong type. */
export async function mediaTypeOf(content: Uint8Array): Promise<string | undefined> {
  const { fileTypeFromBuffer } = await import('file-type');
  const type = (await fileTypeFromBuffer(content))?.mime;
  return type === 'image/apng' ? 'image/png' : type;
}

/** Whether the API takes images of this type. */
export function isImageType(type: string | undefined): type is (typeof IMAGE_TYPES)[number] {
  return IMAGE_TYPES.some((known) => known === type);
}
