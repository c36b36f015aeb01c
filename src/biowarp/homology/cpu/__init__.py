"""Search on the CPU, and the traceback that serves every device."""
