// A day at the bench, from calibration to export. Start a server that waits to be told, then run this:
//   npx pclb serve --set loop.autoStart=false
//   PCLB_TOKEN=$(cat pclb-data/token) npx tsx examples/bench-day.ts [URL] [FOLDER]
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, fromWireArray, type StreamData } from 'pclb-rtc';

const [url = 'http://127.0.0.1:8470', folder = '.'] = process.argv.slice(2);
const bench = await Client.connect(url, { token: process.env.PCLB_TOKEN, name: 'bench day' });
bench.on('event', (event) => event.kind === 'alarm' && console.error(`alarm: ${event.message}`));
await bench.call('events.subscribe');
await bench.call('control.take');

try {
  await bench.call('loop.open');
  const calibration = await bench.call('calibration.run', { label: 'morning' });
  console.log(`calibrated: ${calibration.modes} modes, delay ${calibration.delayFrames} frames`);

  // A first check, with the integrator against mild turbulence on the mirror.
  await bench.call('source.select', { name: 'internal' });
  await bench.call('controller.select', { name: 'integrator' });
  await bench.call('turbulence.start', { r0M: 0.2 });
  await bench.call('loop.close');
  const gains = await bench.call('gains.optimise', { rounds: 3 });
  console.log(
    `modal gains: residual from ${gains.residualBeforeNm.toFixed(0)} to ${gains.residualAfterNm.toFixed(0)} nm`,
  );
  await bench.call('loop.open');

  const first = await bench.call('bootstrap.run', { label: 'first light' });
  await bench.call('source.select', { name: 'sky' });
  await bench.call('controller.select', { name: 'policy' });
  await bench.call('loop.close');

  await bench.call('stream.subscribe', { name: 'command' });
  const [{ frame, array }] = (await once(bench, 'data')) as [StreamData];
  console.log(`frame ${frame}: largest command ${Math.max(...fromWireArray(array).map(Math.abs)).toFixed(2)}`);
  await bench.call('stream.unsubscribe', { name: 'command' });

  await bench.call('shadow.start', { id: first.id });
  const { id } = await bench.call('recording.start', { frames: 3000, label: 'on sky' });
  const recording = await bench.call('recording.wait', { id });
  console.log(`recorded ${recording.frames} frames, lost ${recording.lost}`);
  console.log(
    `the first policy, in shadow, differs by ${(await bench.call('shadow.stop')).differenceNm?.toFixed(0)} nm`,
  );

  const { policy } = await bench.call('policy.pin');
  await bench.call('policy.label', { id: policy!, label: 'evening' });
  const { a, b, verdict } = await bench.call('ab.run', { a: 'policy', b: 'integrator' });
  console.log(`Strehl ratio: policy ${a.strehl?.toFixed(2)}, integrator ${b.strehl?.toFixed(2)}`);
  console.log(verdict.summary);

  await writeFile(join(folder, 'evening.safetensors'), (await bench.download('policies', policy!)).body!);
  await writeFile(join(folder, 'on-sky.aot.fits'), (await bench.download('recordings', id, 'aot')).body!);
} finally {
  await bench.call('loop.open').finally(() => bench.close());
}
