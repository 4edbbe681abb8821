"""What the numerical code needs from the machine: compilation, threads and memory."""
