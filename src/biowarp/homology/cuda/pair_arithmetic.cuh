// Arithmetic on two 16-bit scores in one register.
//
// Below 2048, the bit pattern of a half float that is not negative equals the count of the smallest
// denormals in it. So the same bits serve integer maxima, on the integer pipe, and half-float adds,
// which run beside them on the floating-point pipe. Adds are exact only below 2048; above it they
// round, but never wrap. A negative result is sign-magnitude, and so loses every maximum against a
// number that is not negative.
//
// GENERATION chooses the instructions: 90 has DPX, 80 has half-float maxima and 75 has neither.
typedef unsigned Pair;

constexpr Pair ONES = 0x3c003c00u;     // the half float 1.0 twice, for use as a factor
constexpr Pair LOW_ONE = 0x00003c00u;
constexpr Pair HIGH_ONE = 0x3c000000u;
constexpr Pair SIGNS = 0x80008000u;

__device__ __forceinline__ Pair twice(int count) { return count * 0x10001u; }

__device__ __forceinline__ Pair low_twice(Pair pair) {
  Pair result;
  asm("{.reg .b16 low, high; mov.b32 {low, high}, %1; mov.b32 %0, {low, low};}"
      : "=r"(result) : "r"(pair));
  return result;
}

__device__ __forceinline__ Pair high_twice(Pair pair) {
  Pair result;
  asm("{.reg .b16 low, high; mov.b32 {low, high}, %1; mov.b32 %0, {high, high};}"
      : "=r"(result) : "r"(pair));
  return result;
}

__device__ __forceinline__ Pair add(Pair a, Pair b) {
  Pair result;
  asm("add.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

__device__ __forceinline__ Pair subtract(Pair a, Pair b) {
  Pair result;
  asm("sub.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

__device__ __forceinline__ Pair multiply_add(Pair a, Pair factor, Pair b) {
  Pair result;
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(factor), "r"(b));
  return result;
}

// One of the two may be negative.
__device__ __forceinline__ Pair max2(Pair a, Pair b) {
#if GENERATION >= 90
  return __vmaxs2(a, b);
#elif GENERATION >= 80
  Pair result;
  asm("max.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
#else
  Pair larger;
  asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(larger) : "r"(a), "r"(b));
  return (a & larger) | (b & ~larger);
#endif
}

// Only a may be negative.
__device__ __forceinline__ Pair max3(Pair a, Pair b, Pair c) {
#if GENERATION >= 90
  return __vimax3_s16x2(a, b, c);
#else
  return max2(max2(a, b), c);
#endif
}

// max(a x factor - b, 0)
__device__ __forceinline__ Pair excess(Pair a, Pair factor, Pair b) {
#if GENERATION >= 80
  Pair result;
  asm("{.reg .b32 minus; neg.f16x2 minus, %3; fma.rn.relu.f16x2 %0, %1, %2, minus;}"
      : "=r"(result) : "r"(a), "r"(factor), "r"(b));
  return result;
#else
  return max2(multiply_add(a, factor, b ^ SIGNS), 0);
#endif
}

// A cost below 2048, in the form that the two functions after it take.
struct Cost {
  Pair negated;
  __device__ explicit Cost(int cost)
      : negated(GENERATION >= 90 ? twice(-cost & 0xffff) : twice(cost) | SIGNS) {}
};

// max(a - cost, b), where a is not negative, and either a - cost or b is not.
__device__ __forceinline__ Pair charge_max(Pair a, Cost cost, Pair b) {
#if GENERATION >= 90
  return __viaddmax_s16x2(a, cost.negated, b);
#else
  return max2(add(a, cost.negated), b);
#endif
}

// max(gap - next_gap, h - first_gap, 0), where neither gap nor h is negative.
__device__ __forceinline__ Pair extend_or_open(Pair gap, Cost next_gap, Pair h, Pair first_gap) {
#if GENERATION >= 90
  return __viaddmax_s16x2_relu(gap, next_gap.negated, subtract(h, first_gap));
#else
  return charge_max(gap, next_gap, excess(h, ONES, first_gap));
#endif
}
