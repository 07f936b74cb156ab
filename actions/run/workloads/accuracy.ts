// Scores a test set one sample at a time.
import type { Accuracy, ClassScore } from "../../report/run/outcome.ts";
import { distance } from "./outputs.ts";

const SHOWN_CLASSES = 5;

/** The first of the largest, as in NumPy. With a NaN there is none. */
function topClass(scores: readonly number[]): number {
  if (scores.some(Number.isNaN)) return NaN;
  return scores.reduce((best, score, index) => (score > (scores[best] ?? score) ? index : best), 0);
}

function sum(classes: ClassScore[], key: keyof ClassScore): number {
  return classes.reduce((total, score) => total + score[key], 0);
}

export class Score {
  readonly #namesItsClass: boolean;
  readonly #classes = new Map<number, ClassScore>();
  #samples = 0;
  #agreeing: number | undefined;
  #errors: { largest: number; total: number; count: number } | undefined;

  constructor(namesItsClass: boolean) {
    this.#namesItsClass = namesItsClass;
  }

  #classOf([first = []]: number[][]): number {
    return this.#namesItsClass ? (first[0] ?? NaN) : topClass(first);
  }

  add(outputs: number[][], label?: number, floats?: number[][]): void {
    this.#samples++;
    const [chosen, floatChosen] = [this.#classOf(outputs), floats && this.#classOf(floats)];
    if (label !== undefined) {
      const score = this.#classes.get(label) ?? { label, samples: 0, correct: 0, floatCorrect: 0 };
      this.#classes.set(label, score);
      score.samples++;
      score.correct += Number(chosen === label);
      score.floatCorrect += Number(floatChosen === label);
    }
    if (!floats) return;
    // A lone score is always its own largest.
    if (this.#namesItsClass || outputs[0]?.length !== 1)
      this.#agreeing = (this.#agreeing ?? 0) + Number(chosen === floatChosen);
    const errors = (this.#errors ??= { largest: 0, total: 0, count: 0 });
    outputs.forEach((values, output) => {
      values.forEach((value, index) => {
        const error = distance(value, floats[output]?.[index] ?? NaN);
        errors.largest = Math.max(errors.largest, error);
        errors.total += error;
        errors.count++;
      });
    });
  }

  accuracy(): Accuracy {
    const classes = [...this.#classes.values()];
    const hasLabels = classes.length > 0;
    const measured = { samples: this.#samples, correct: hasLabels ? sum(classes, "correct") : undefined };
    if (!this.#errors) return measured;
    const lost = ({ correct, floatCorrect }: ClassScore): number => floatCorrect - correct;
    const worst = classes
      .filter((score) => lost(score) > 0)
      .sort((a, b) => lost(b) - lost(a) || a.label - b.label);
    return {
      ...measured,
      floatCorrect: hasLabels ? sum(classes, "floatCorrect") : undefined,
      agreeing: this.#agreeing,
      largestError: this.#errors.largest,
      meanError: this.#errors.total / this.#errors.count,
      lostMost: hasLabels ? worst.slice(0, SHOWN_CLASSES) : undefined,
    };
  }
}
