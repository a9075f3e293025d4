// Keeps the rows of a ranked list from trading places at every poll.

/** A row that is already shown passes another only with a score this much higher. */
const MARGIN = 1.1;

/**
 * Returns a function that ranks rows, the highest first, but in the order of its last call wherever
 * their scores are close. One that outlives its view keeps the order for a reader who comes back.
 */
export function steadyRanking() {
  /** @type {string[]} */
  let shown = [];
  /**
   * @template {{id: string, score: number}} Row
   * @param {Row[]} rows
   */
  function rank(rows) {
    const fresh = new Map(rows.map((row) => [row.id, row]));
    /** @type {Row[]} */
    const ordered = [];
    /** @type {(row: Row, margin: number) => void} */
    const insert = (row, margin) => {
      const after = ordered.findLastIndex(({ score }) => row.score <= margin * score);
      ordered.splice(after + 1, 0, row);
      fresh.delete(row.id);
    };
    for (const row of shown.map((id) => fresh.get(id))) if (row) insert(row, MARGIN);
    for (const row of [...fresh.values()]) insert(row, 1);
    shown = ordered.map(({ id }) => id);
    return ordered;
  }
  return rank;
}
