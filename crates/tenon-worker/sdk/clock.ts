// A test can move the host's clock, and `Date` follows it.

const RealDate = Date;
const now = (): number => realNow() + offset;
const realNow = RealDate.now;
let offset = 0;

export function setClockOffset(milliseconds: number): void {
  if (milliseconds !== 0 && offset === 0) {
    RealDate.now = now;
    globalThis.Date = new Proxy(RealDate, {
      construct: (target, given, derived) => Reflect.construct(target, given.length > 0 ? given : [now()], derived),
      apply: () => new RealDate(now()).toString(),
    });
  }
  offset = milliseconds;
}
