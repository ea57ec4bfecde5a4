/**
 * A request that waits for a commit, with the promise that its caller holds.
 *
 * It is a class because V8, once it has seen a burst of object literals survive, allocates the rest
 * in the old generation, where each would hold its message until the next full collection.
 */
export class Pending<Request, Result> {
  request: Request;
  readonly promise: Promise<Result>;
  resolve!: (result: Result) => void;
  reject!: (error: unknown) => void;

  constructor(request: Request) {
    this.request = request;
    this.promise = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }
}
