-- Writes nothing, but is declared as a write, so a full or read-only Redis refuses it.
return exact(clock())
