// One module holds every step, so that it is compiled and loaded once. layout.py gives the constants.

typedef long long Word;
typedef unsigned long long Bits;
typedef unsigned char Byte;

#define STEP extern "C" __global__ void __launch_bounds__(THREADS)

constexpr Word LOW_HALF = 0xFFFFFFFFLL;
constexpr unsigned WHOLE_WARP = 0xFFFFFFFFu;

__device__ Word own_item() { return (Word)blockIdx.x * THREADS + threadIdx.x; }

__device__ Word add_to(Word* target, Word amount) { return atomicAdd((Bits*)target, (Bits)amount); }

__device__ Word claim(Word* target, Word value) { return atomicCAS((Bits*)target, 0, (Bits)value); }

#include "seeds.cuh"
#include "counting.cuh"
#include "overlaps.cuh"
#include "joining.cuh"
#include "links.cuh"
#include "profiles.cuh"
#include "motifs.cuh"
#include "points.cuh"
