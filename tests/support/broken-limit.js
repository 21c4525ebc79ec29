/** The first limit that this command breaks, by plain arithmetic that shares nothing with the guard. */
export function brokenLimit(command, before, mirror) {
  const { actuatorMap: map, actuatorsAcross: across } = mirror.geometry;
  const { maxNeighbourStep = Infinity, maxFrameStep = Infinity, maxTotalStroke = Infinity } = mirror;
  let total = 0;
  for (const [cell, value] of command.entries()) {
    if (!(map[cell] ? value >= mirror.strokeMin && value <= mirror.strokeMax : value === 0)) return 'stroke';
    if (Math.abs(value - before[cell]) > maxFrameStep) return 'frame step';
    for (const other of cell % across > 0 ? [cell - 1, cell - across] : [cell - across])
      if (map[cell] && map[other] && Math.abs(value - command[other]) > maxNeighbourStep) return 'neighbour step';
    total += Math.abs(value);
  }
  return total > maxTotalStroke ? 'total stroke' : undefined;
}
