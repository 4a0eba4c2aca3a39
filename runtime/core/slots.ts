// Text with named slots, as `show` prints a reply and as a user writes their own wording: "Order {get_order.id} is late."

export type Piece = string | { slot: string };

const PIECE = /\{\{|\}\}|\{[^{}]+\}|[^{}]+|[{}]/g;

/** `{{` and `}}` stand for braces. Gives nothing if a brace is neither doubled nor part of a slot. */
export function parseSlots(text: string): Piece[] | undefined {
  const found: string[] = text.match(PIECE) ?? [];
  if (found.some((piece) => piece === '{' || piece === '}')) return undefined;
  return found.map((piece) => {
    if (piece === '{{' || piece === '}}') return piece.charAt(0);
    return piece.startsWith('{') ? { slot: piece.slice(1, -1) } : piece;
  });
}

export function printSlots(pieces: Piece[]): string {
  return pieces
    .map((piece) => (typeof piece === 'string' ? piece.replace(/[{}]/g, '$&$&') : `{${piece.slot}}`))
    .join('');
}
