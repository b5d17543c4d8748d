// A few requests at a time, so that a dropped folder does not fill the service's queue.

let free = 2;
const waiting = [];

export async function inTurn(work) {
  if (free > 0) free -= 1;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    if (waiting.length) waiting.shift()();
    else free += 1;
  }
}
