// A short SMO solver with a realistic bug, as a program that `cvxsvm test` can run:
//
//     cvxsvm test --shrink -- node examples/smo_with_a_bug.mjs
//     cvxsvm test -- node examples/smo_with_a_bug.mjs --fixed
//
// It solves C-SVC with the linear or the Gaussian kernel, and with sample and class weights.

import { readFileSync } from "node:fs";
import { join } from "node:path";

const TOLERANCE = 1e-4;

// The last argument is a folder that states the problem.
const read = (name) => readFileSync(join(process.argv.at(-1), name), "utf8");
const lines = (name) => read(name).trim().split(/\r?\n/);
const problem = JSON.parse(read("problem.json"));

const X = [];
const labels = [];
for (const line of lines("data.svm")) {
  const [label, ...pairs] = line.split(" ");
  const x = new Float64Array(problem.columns); // A value that is not listed is 0.
  for (const pair of pairs) {
    const [index, value] = pair.split(":").map(Number);
    x[index - 1] = value;
  }
  X.push(x);
  labels.push(Number(label));
}
const y = labels.map((label) => (label === problem.classes[1] ? 1 : -1));
const weights = problem.weighted ? lines("weights.txt").map(Number) : y.map(() => 1);
const C = labels.map((label, i) => problem.C * weights[i] * (problem.class_weight?.[label] ?? 1));

const kernel = {
  linear: (x, z) => x.reduce((sum, value, k) => sum + value * z[k], 0),
  rbf: (x, z) =>
    Math.exp(-problem.kernel.gamma * x.reduce((sum, value, k) => sum + (value - z[k]) ** 2, 0)),
}[problem.kernel.name];
const K = X.map((x) => X.map((z) => kernel(x, z)));

// The variables are β = y·α, each between `low` and `high`. The slope of the dual is y − Kβ.
const low = y.map((sign, i) => Math.min(sign * C[i], 0));
const high = y.map((sign, i) => Math.max(sign * C[i], 0));
const beta = y.map(() => 0);
const slope = [...y];

function mostViolatingPair() {
  let [i, j] = [-1, -1];
  for (let k = 0; k < y.length; k++) {
    if (beta[k] < high[k] && (i < 0 || slope[k] > slope[i])) i = k;
    if (beta[k] > low[k] && (j < 0 || slope[k] < slope[j])) j = k;
  }
  return [i, j];
}

let [i, j] = mostViolatingPair();
while (slope[i] - slope[j] > TOLERANCE) {
  const curvature = Math.max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-12);
  const step = Math.min((slope[i] - slope[j]) / curvature, high[i] - beta[i], beta[j] - low[j]);
  beta[i] += step;
  beta[j] -= step;
  for (let k = 0; k < y.length; k++) slope[k] -= step * (K[i][k] - K[j][k]);
  [i, j] = mostViolatingPair();
}

// The bug: b is the mean slope of the free support vectors, and is left at 0 if there are none.
// Most problems have some. Otherwise any b between the last pair's two slopes is optimal.
const free = slope.filter((_, k) => low[k] < beta[k] && beta[k] < high[k]);
let b = process.argv.includes("--fixed") ? (slope[i] + slope[j]) / 2 : 0;
if (free.length > 0) b = free.reduce((sum, value) => sum + value) / free.length;

console.log(JSON.stringify({ coef: beta, b }));
