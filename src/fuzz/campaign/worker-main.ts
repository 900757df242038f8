// The process in which cases run. It answers one call at a time, and ends with its parent.
import { EnvironmentError, InputError } from '../../base/errors.js';
import { Session } from './session.js';
import type { Call, Reply } from './worker.js';

let session: Session;

function answer(call: Call): unknown {
  if (call.method === 'run') return session.run(call.argument);
  if (call.method === 'peek') return session.peek(call.argument);
  if (call.method === 'probe') return session.probe(...call.argument);
  session = new Session(call.argument);
  return session.profile;
}

function replyTo(call: Call): Reply {
  try {
    return { value: answer(call) };
  } catch (error) {
    const isExplained = error instanceof InputError || error instanceof EnvironmentError;
    return { error: isExplained ? error.message : String(error), isInputError: error instanceof InputError };
  }
}

// Ctrl-C and schedulers signal the whole group, and the parent decides when to stop.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
process.on('disconnect', () => process.exit());
process.on('message', (call: Call) => process.send?.(replyTo(call), undefined, undefined, () => {}));
