// Short forms of ids and names.

const SHORTEST_ID = 8;

export function shortId(id: string): string {
  return id.slice(0, SHORTEST_ID);
}

/** A name that is safe as a part of a file's. */
export function slug(text: string): string {
  return (text.match(/[a-z\d_]+/gi) ?? ['x']).join('-').slice(0, 40);
}
