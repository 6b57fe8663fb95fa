export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Prints a figure beside the most that it may be. A miss fails the run. */
export function report(label, value, limit, unit = "") {
  const isMet = value <= limit;
  console.log(
    `${isMet ? "ok  " : "MISS"} ${label}: ${Number(value.toFixed(2))}${unit} (target: at most ${limit}${unit})`,
  );
  if (!isMet) process.exitCode = 1;
}
