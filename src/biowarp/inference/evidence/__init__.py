"""From evidence as users give it, in names, to the numbers that the engine takes."""
