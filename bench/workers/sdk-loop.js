// The loop that people write by hand: in memory, with the SDK's own retries.
import { serve } from '../service.js';
import { goesOn, takeTurn } from './conversation.js';
import { meter } from './meter.js';

async function loop({ prompt, maxSegments }) {
  const messages = [{ role: 'user', content: prompt }];
  let tokens = 0;
  for (let segment = 1; ; segment += 1) {
    const response = await takeTurn(messages);
    const { usage, content, stop_reason: stopReason } = response;
    tokens += usage.input_tokens + usage.output_tokens;
    tokens += usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
    if (goesOn(response) && segment < maxSegments) continue;
    const text = content.map((block) => block.text ?? '').join('');
    return { ending: `returned, ${stopReason}`, claimsSuccess: stopReason === 'end_turn', text, tokens };
  }
}

serve({
  meter,
  run: (job) => loop(job).catch((error) => ({ ending: `threw: ${error.message}`, claimsSuccess: false })),
});
