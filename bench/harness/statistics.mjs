/** Between two values it interpolates, so the median of an even count is the mean of the middle two. */
export function quantile(values, fraction) {
  const sorted = Float64Array.from(values).sort();
  const place = (sorted.length - 1) * fraction;
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

export const median = (values) => quantile(values, 0.5);

export function summarize(values) {
  return { median: median(values), min: Math.min(...values), max: Math.max(...values), values };
}

/** How far the last third of a series stands above the middle third. The first is for filling up. */
export function lateGrowth(series) {
  const third = Math.floor(series.length / 3);
  return median(series.slice(-third)) / median(series.slice(-2 * third, -third));
}
