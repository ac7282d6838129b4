// @ts-check
// A worker that finds the counter for which SHA-256(salt, nonce, counter) starts with the challenge's prefix.
// It implements SHA-256 itself, because WebCrypto is unavailable on plain HTTP and slow for many small inputs.

/** @type {number[]} */
const primes = [];
for (let n = 2; primes.length < 64; n++) if (primes.every((prime) => n % prime)) primes.push(n);
/** @param {number} root */
const getFractionBits = (root) => ((root % 1) * 2 ** 32) | 0;
const INITIAL_HASH = Int32Array.from(primes.slice(0, 8), (prime) => getFractionBits(Math.sqrt(prime)));
const ROUND_CONSTANTS = Int32Array.from(primes, (prime) => getFractionBits(Math.cbrt(prime)));

/** @type {(word: number, bits: number) => number} */
const rotateRight = (word, bits) => (word >>> bits) | (word << (32 - bits));

/**
 * Writes the SHA-256 of one padded block, the first 16 words of the message schedule `w`, to `hash`.
 * @param {Int32Array} w
 * @param {Int32Array} hash
 */
function hashBlock(w, hash) {
  let a = INITIAL_HASH[0], b = INITIAL_HASH[1], c = INITIAL_HASH[2], d = INITIAL_HASH[3];
  let e = INITIAL_HASH[4], f = INITIAL_HASH[5], g = INITIAL_HASH[6], h = INITIAL_HASH[7];
  for (let i = 0; i < 64; i++) {
    if (i >= 16) {
      const x = w[i - 15], y = w[i - 2];
      const sigma0 = rotateRight(x, 7) ^ rotateRight(x, 18) ^ (x >>> 3);
      const sigma1 = rotateRight(y, 17) ^ rotateRight(y, 19) ^ (y >>> 10);
      w[i] = w[i - 16] + sigma0 + w[i - 7] + sigma1;
    }
    const sum0 = rotateRight(a, 2) ^ rotateRight(a, 13) ^ rotateRight(a, 22);
    const sum1 = rotateRight(e, 6) ^ rotateRight(e, 11) ^ rotateRight(e, 25);
    const temp1 = (h + sum1 + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[i] + w[i]) | 0;
    const temp2 = (sum0 + ((a & b) ^ (a & c) ^ (b & c))) | 0;
    h = g; g = f; f = e; e = (d + temp1) | 0;
    d = c; c = b; b = a; a = (temp1 + temp2) | 0;
  }
  hash[0] = a; hash[1] = b; hash[2] = c; hash[3] = d; hash[4] = e; hash[5] = f; hash[6] = g; hash[7] = h;
  for (let i = 0; i < 8; i++) hash[i] += INITIAL_HASH[i];
}

/** @param {string} hex */
const parseHexWords = (hex) => (hex.match(/.{8}/g) ?? []).map((word) => parseInt(word, 16) | 0);

addEventListener("message", (/** @type {MessageEvent<{salt: string, nonce: string, keyPrefix: string}>} */ { data }) => {
  const [inputWords, prefix] = [parseHexWords(data.salt + data.nonce), parseHexWords(data.keyPrefix)];
  const [block, hash] = [new Int32Array(64), new Int32Array(8)];
  block.set([...inputWords, 0, 1 << 31]);
  block[15] = (inputWords.length + 1) * 32;
  for (let counter = 0; ; counter++) {
    block[inputWords.length] = counter;
    hashBlock(block, hash);
    if (hash[0] === prefix[0] && prefix.every((word, i) => word === hash[i])) {
      const derivedKey = Array.from(hash, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
      postMessage({ counter, derivedKey });
      return;
    }
  }
});

export {};
