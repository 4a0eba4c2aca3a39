// The texts that wait to be embedded. The one with the earliest deadline goes first, a chunk at a time, so that a long
// text for the compiler never holds up a step.

// The model was trained on at most 256 word pieces; this many characters stay below that in ordinary text.
const CHUNK = /\S[\s\S]{0,799}(?=\s|$)|\S{1,800}/g;

/** One text, however many have asked for it. Its vector is the mean of its chunks' vectors, weighted by length. */
export class Job {
  readonly text: string;
  readonly vector: Promise<Float32Array | undefined>;
  /** When the first and the last of those who asked will give up. The compiler never does. */
  firstDeadline = Infinity;
  lastDeadline = -Infinity;
  readonly #chunks: string[];
  #embedded = 0;
  #sum: number[] = [];
  #resolve: (vector: Float32Array | undefined) => void = () => {};

  constructor(text: string) {
    this.text = text;
    this.#chunks = text.match(CHUNK) ?? [''];
    this.vector = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  get nextChunk(): string {
    return this.#chunks[this.#embedded] ?? '';
  }

  /** Takes the vector of `nextChunk`, and gives the text's if that was the last. */
  add(ofChunk: Float32Array): Float32Array | undefined {
    const weight = this.nextChunk.length + 1;
    this.#sum = Array.from(ofChunk, (value, index) => value * weight + (this.#sum[index] ?? 0));
    this.#embedded += 1;
    if (this.#embedded < this.#chunks.length) return undefined;
    const length = Math.hypot(...this.#sum);
    return Float32Array.from(this.#sum, (value) => value / length);
  }

  end(vector: Float32Array | undefined): void {
    this.#resolve(vector);
  }
}

export class Queue {
  readonly #mostUrgent: number;
  /** By their text, in the order in which they came. */
  readonly #jobs = new Map<string, Job>();
  readonly #urgent = new Set<Job>();

  constructor(mostUrgent: number) {
    this.#mostUrgent = mostUrgent;
  }

  /** A text with a finite deadline is urgent. If there are too many of those, the least pressing one gets nothing. */
  add(text: string, deadline: number): Promise<Float32Array | undefined> {
    const job = this.#jobs.get(text) ?? new Job(text);
    this.#jobs.set(text, job);
    job.firstDeadline = Math.min(job.firstDeadline, deadline);
    job.lastDeadline = Math.max(job.lastDeadline, deadline);
    if (deadline < Infinity) this.#urgent.add(job);
    const excess = this.#urgent.size > this.#mostUrgent ? this.#byDeadline().at(-1) : undefined;
    if (excess) this.#giveUp(excess);
    return job.vector;
  }

  /** The job to work on, which stays in the queue until it is finished. Those due before `doneAt` are given up. */
  next(doneAt: number): Job | undefined {
    for (const job of this.#urgent) {
      if (job.firstDeadline >= doneAt) continue;
      job.firstDeadline = job.lastDeadline;
      if (job.lastDeadline < doneAt || job.lastDeadline === Infinity) this.#giveUp(job);
    }
    return this.#byDeadline()[0] ?? this.#jobs.values().next().value;
  }

  finish(job: Job, vector: Float32Array | undefined): void {
    if (this.#jobs.get(job.text) === job) this.#jobs.delete(job.text);
    this.#urgent.delete(job);
    job.end(vector);
  }

  clear(): void {
    for (const job of this.#jobs.values()) this.finish(job, undefined);
  }

  #byDeadline(): Job[] {
    return [...this.#urgent].sort((a, b) => a.firstDeadline - b.firstDeadline);
  }

  /** A text that the compiler wants too only loses its place among the urgent ones. */
  #giveUp(job: Job): void {
    if (job.lastDeadline === Infinity) this.#urgent.delete(job);
    else this.finish(job, undefined);
  }
}
