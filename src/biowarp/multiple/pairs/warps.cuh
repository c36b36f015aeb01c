// What all kernels of this folder share.
constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr unsigned LARGEST_WEIGHT = (1u << WEIGHT_BITS) - 1;

// Residues a < b that probably match. Each rank counts the later partners that the residue has in
// the other's sequence, which gives both entries their places without a sort.
struct Match {
  unsigned a, entry;  // entry: b << WEIGHT_BITS | weight
  unsigned short rank_for_a, rank_for_b;
};

__device__ inline int lane_number() { return threadIdx.x % WARP; }

__device__ inline int count_below(unsigned lanes) {
  return __popc(lanes & ((1u << lane_number()) - 1));
}
