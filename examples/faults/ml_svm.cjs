// npm's ml-svm lets a multiplier exceed C. Run `npm install ml-svm@2.1.2`, then this file.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const SVM = require("ml-svm");

let state = 1; // A seeded generator (Lehmer's), so that each run is the same.
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const X = Array.from({ length: 60 }, () => [random(), random()]);
const y = X.map(([a, b]) => (a + b + random() > 1.5 ? 1 : -1));

// Whitening is off, so that the problem is that of X as it stands.
const svm = new SVM({ C: 1, kernel: "linear", whitening: false, random });
svm.train(X, y);
const { version } = require("ml-svm/package.json");
console.log(`ml-svm ${version}: with C = 1 the largest multiplier is ${Math.max(...svm.alphas)}`);

using folder = fs.mkdtempDisposableSync(join(tmpdir(), "ml-svm-"));
const [data, answer] = ["data.svm", "answer.json"].map((name) => join(folder.path, name));
fs.writeFileSync(data, X.map(([a, b], i) => `${y[i]} 1:${a} 2:${b}\n`).join(""));
fs.writeFileSync(answer, JSON.stringify({ alpha: svm.alphas, support: svm.supportVectors(), b: svm.b }));
process.exitCode = spawnSync("cvxsvm", ["check", data, answer, "-C", "1"], { stdio: "inherit" }).status ?? 2;
