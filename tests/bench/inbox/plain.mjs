/** The digest of ordinary entries in plain JavaScript, with none of the checks for hostile ones. */
export function plainDigest(entries) {
  const groups = new Map();
  for (const { from, kind, data } of entries) {
    const sender = from ?? 'system';
    if (!groups.has(sender)) groups.set(sender, []);
    const body = data.body.split('\n').slice(0, 12).join('\n').slice(0, 1000).trimEnd();
    groups.get(sender).push(`  [${kind}]\n    ${body.replaceAll('\n', '\n    ')}`);
  }
  return [...groups]
    .map(([from, lines]) => `From ${from} — ${lines.length} updates:\n${lines.join('\n')}`)
    .join('\n\n');
}
