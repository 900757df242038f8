// The steps of a walk, each with its weight.
import assert from 'node:assert/strict';
import { createDevice, createOther, createPair, createSharingQp, endpoint, isDirect, RIGHTS } from './objects.mjs';
import { batchFor, bufferOf, rawFor, requestFor } from './requests.mjs';

const wqekit = await import('wqekit');
const { CompletionList, softwareNic, wqe } = wqekit;

/** Those that open sockets or run for long have tests of their own. */
const FUNCTIONS = Object.keys(wqekit).filter(
  (name) => typeof wqekit[name] === 'function' && !/traffic|^(openDevice|run|check)/i.test(name),
);

const onEndpoint = (action) => (world) => {
  const chosen = endpoint(world);
  if (chosen) action(world, chosen, world.dice);
};

/** A refused post must leave the queue as it was after the last getter, and an accepted list must add all of itself. */
function post(world, qp, method, what, options) {
  const outstanding = () => (qp.closed ? undefined : qp.outstanding);
  const args = world.dice.oneIn(6) ? world.spoil([what, options], true) : [what, options];
  let before = outstanding();
  world.onReentry = () => {
    before = outstanding();
  };
  const isPosted = world.attempt(() => qp[method](...args) ?? true);
  world.tally(isPosted ? 'posted' : 'not posted');
  if (!isPosted) assert.equal(outstanding(), before, `a refused ${method} was posted in part`);
  else if (Array.isArray(args[0]) && method === 'post' && !isDirect(qp))
    assert.equal(outstanding(), before + args[0].length);
}

function poll(world, { cq }, dice) {
  if (dice.oneIn(2)) for (let count = 0; count < 8 && world.tally(world.call(cq, 'poll')?.status); count++);
  else if (dice.oneIn(200)) world.call(cq, 'next', { timeout: 0 });
  else
    world.call(
      cq,
      'pollMany',
      dice.oneIn(50) ? world.keep('list', new CompletionList(1 + dice.below(8))) : world.any('list'),
    );
}

function useAnyMember(world) {
  const { dice } = world;
  const object = dice.oneIn(2) ? world.anything() : endpoint(world)?.[dice.pick(['qp', 'cq', 'mr', 'srq'])];
  const name = dice.pick(world.membersOf(object));
  if (name === undefined || (name === 'close' && !dice.oneIn(20))) return;
  const member = world.attempt(() => object[name]);
  if (typeof member !== 'function') return;
  const args = dice.list(3, () => (dice.oneIn(2) ? dice.below(9) : world.odd()));
  const made = world.call(object, name, ...(/^next/.test(name) ? [{ timeout: 1 }] : args));
  if (made !== object) world.call(made?.close && made, 'close');
}

function useAnyFunction(world) {
  const { dice } = world;
  const name = dice.pick(FUNCTIONS);
  const bytes = () => Uint8Array.from({ length: 16 * dice.below(6) }, () => (dice.oneIn(3) ? dice.below(256) : 0));
  const args = [
    dice.oneIn(3) ? world.odd() : bytes(),
    ...dice.list(1, () => (dice.oneIn(2) ? world.odd() : world.spoil({ transport: 'rc', qpn: 1, keys: [] }))),
  ];
  const made = world.attempt(() => (/^[A-Z]/.test(name) ? new wqekit[name](...args) : wqekit[name](...args)));
  made?.close?.();
}

function closeAny(world) {
  const { dice } = world;
  const kind = dice.pick(['qp', 'mr', 'cq', 'srq', 'pd', 'dm', 'batch', 'prepared']);
  world.call(dice.oneIn(2) ? endpoint(world)?.qp : world.any(kind), 'close');
}

function changeState(world, { qp }, dice) {
  if (dice.oneIn(3)) world.call(qp, 'modify', { state: dice.pick(['error', 'sqd', 'rts']) });
  else for (const method of ['reset', 'reconnect']) world.call(qp, method);
}

function takeEvents(world, { cq }) {
  world.call(cq, 'arm');
  world.call(cq.channel, 'poll');
  world.call(cq.device, 'pollEvent');
}

function reregister(world, { mr }, dice) {
  world.call(mr, 'reregister', { access: RIGHTS.slice(0, dice.below(6)), pd: dice.maybe(8, world.any('pd')) });
}

function postReceive(world, side, dice) {
  const data = dice.list(2, () => bufferOf(world, side, 256));
  const entry = dice.oneIn(10) ? world.call(wqe, 'receive', { data }) : undefined;
  world.call(side.srq ?? side.qp, 'postRecv', entry ?? data, { id: 1 });
}

function postList(world, side, dice) {
  const requests = dice.list(3, () => (dice.oneIn(5) ? rawFor(world, side) : requestFor(world, side)));
  post(world, side.qp, 'post', requests, { validate: dice.maybe(3, false) });
}

function postSend(world, side) {
  post(world, side.qp, 'postSend', [bufferOf(world, side)], { route: side.route, signaled: true });
}

function postRaw(world, side, dice) {
  const placement = { keepIndex: dice.maybe(20), blocks: dice.maybe(20, 1 + dice.below(16)) };
  post(world, side.qp, 'postRaw', rawFor(world, side), { id: 1, validate: dice.maybe(2, false), ...placement });
}

function postBatch(world, side, dice) {
  post(world, side.qp, 'post', batchFor(world, side), { validate: dice.maybe(3, false) });
}

function postPrepared(world, side, dice) {
  const { qp } = side;
  const prepare = () =>
    world.keep('prepared', world.call(qp, 'prepare', [rawFor(world, side), wqe.nop({ qpn: qp.number })]));
  const prepared = dice.oneIn(3) ? prepare() : world.any('prepared');
  world.call(prepared, dice.pick(['move', 'setLength', 'setImm', 'setId']), dice.below(2), 8 * dice.below(200));
  post(world, qp, 'post', prepared, { validate: dice.maybe(2, false) });
}

function step(world) {
  if (softwareNic.mode() === 'stepped') world.call(softwareNic, 'step', { exhaustRetries: world.dice.oneIn(2) });
}

/** The schedule and the checker hold on to queues and keys that the walk then closes. */
function changeNic(world) {
  const { dice } = world;
  if (!dice.oneIn(20)) return;
  world.call(softwareNic, 'setSchedule', dice.oneIn(4) ? 'hostile' : 'in-order', { seed: dice.below(1000) });
  world.tally(world.call(world.check, 'take')?.length > 0 && 'findings');
  world.check?.close();
  world.check = dice.oneIn(8) ? world.call(wqekit, 'checkSoftwareNic') : undefined;
}

export const actions = [
  [1, createDevice],
  [4, createPair],
  [3, createSharingQp],
  [8, createOther],
  [1, closeAny],
  [1, changeNic],
  [30, (world) => world.call(world.any('pair'), 'reset')],
  [3, onEndpoint(changeState)],
  [2, onEndpoint((world, { cq }, dice) => world.call(cq, 'resize', 1 + dice.below(20)))],
  [2, onEndpoint(takeEvents)],
  [1, onEndpoint(reregister)],
  [80, onEndpoint(postReceive)],
  [150, onEndpoint(postList)],
  [20, onEndpoint(postSend)],
  [60, onEndpoint(postRaw)],
  [50, onEndpoint(postBatch)],
  [12, onEndpoint(postPrepared)],
  [10, onEndpoint((world, side) => world.call(side.qp, 'validate', world.keep('wqe', rawFor(world, side))))],
  [200, onEndpoint(poll)],
  [100, step],
  [20, (world) => world.dice.pick(world.witnesses).post(world)],
  [40, useAnyMember],
  [10, useAnyFunction],
].flatMap(([weight, action]) => Array(weight).fill(action));
