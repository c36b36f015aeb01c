// The database on the device; layout.py builds it.
//
// Targets are ranked from longest to shortest, and ranks 2k and 2k + 1 are twins. A target is a
// SEPARATOR, then its residues, then as many SEPARATORs as fill the chunks of the longer twin. A
// chunk is 16 bytes: one word of CHUNK letters of each twin. chunk_starts[k] is the first chunk of
// twins k.
constexpr int CHUNK = 8;
constexpr int LETTERS = 28;
constexpr int SEPARATOR = LETTERS - 1;  // also pads a query; it matches nothing
constexpr int WARP = 32;
constexpr unsigned ALL_LANES = ~0u;
