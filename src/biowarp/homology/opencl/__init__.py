"""The heavy steps of a search in portable OpenCL 1.2. Every scan is exact, in 32 bits."""
