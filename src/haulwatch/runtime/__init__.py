"""What every part needs from the machine: threads, memory, files, signals and errors."""
