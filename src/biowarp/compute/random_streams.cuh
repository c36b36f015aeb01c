// The random numbers of random_streams.py, bit for bit.

typedef long long Key;

__device__ inline Key random_word(Key key, long long counter) {
  unsigned long long bits = key + (counter + 1) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
  return bits ^ bits >> 31;
}

__device__ inline int random_below(Key key, long long counter, int limit) {
  return __umulhi((unsigned long long)random_word(key, counter) >> 32, limit);
}

__device__ inline double random_share(Key key, long long counter) {
  return ((unsigned long long)random_word(key, counter) >> 11) * 0x1p-53;
}

__device__ inline double random_bell(Key key, long long counter) {
  unsigned long long bits = random_word(key, counter);
  unsigned low = bits, high = bits >> 32;
  int sum = (low & 0xFFFF) + (low >> 16) + (high & 0xFFFF) + (high >> 16);
  return (sum - 2 * 65535) * 0x1.bb67ae86627e8p-16;  // sqrt(3 / (65536^2 - 1))
}
